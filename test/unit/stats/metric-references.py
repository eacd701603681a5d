"""Writes metric-references.json. Requires scikit-learn, SciPy and statsmodels. Format the result with Prettier."""

import json
from pathlib import Path

import numpy as np
import scipy
import sklearn
import statsmodels.api as sm
from scipy import optimize, special, stats
from sklearn import metrics
from sklearn.calibration import calibration_curve
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.inter_rater import cohens_kappa
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

CASE_COUNT = 160
random = np.random.default_rng(1)


def draw_votes(labels, shift):
    """The number of positive votes out of 10."""
    return np.round(10 * special.expit(shift * (labels - 0.5) + 1.5 * random.normal(size=CASE_COUNT))).astype(int)


def compute_ordinal():
    expected_grades = tenths / 10
    predicted = np.floor(expected_grades + 0.5).astype(int)
    confusion = metrics.confusion_matrix(grades, predicted, labels=range(5))
    return {
        "kappa": metrics.cohen_kappa_score(grades, predicted, labels=range(5), weights="quadratic"),
        "kappaVariance": cohens_kappa(confusion, wt="quadratic").var_kappa,
        "meanAbsoluteError": metrics.mean_absolute_error(grades, predicted),
        "confusion": confusion.tolist(),
    }


def compute_finding(finding_labels, finding_votes):
    known = finding_labels >= 0
    return {
        "auc": metrics.roc_auc_score(finding_labels[known], finding_votes[known]),
        "ap": metrics.average_precision_score(finding_labels[known], finding_votes[known]),
    }


def compute_thresholds():
    fpr, tpr, thresholds = metrics.roc_curve(labels, scores, drop_intermediate=False)
    return {
        "youden": thresholds[np.argmax(tpr - fpr)],
        "specificity90": thresholds[np.argmax(np.where(1 - fpr >= 0.9, tpr, -1))],
        "sensitivity90": thresholds[np.argmax(tpr >= 0.9)],
    }


def compute_operating_point():
    confusion = metrics.confusion_matrix(labels, decisions)
    return {
        "sensitivity": metrics.recall_score(labels, decisions),
        "specificity": metrics.recall_score(labels, decisions, pos_label=0),
        "ppv": metrics.precision_score(labels, decisions),
        "npv": metrics.precision_score(labels, decisions, pos_label=0),
        "f1": metrics.f1_score(labels, decisions),
        "ppvInterval": proportion_confint(confusion[1, 1], decisions.sum(), method="wilson"),
        "confusion": confusion.tolist(),
    }


def compute_tango_interval(table):
    """Solves the constrained likelihood equation numerically, independently of the closed form."""
    gained, lost, total = table[0, 1], table[1, 0], table.sum()
    # The continuity correction with which the score test gives the exact test's p.
    correction = abs(gained - lost) - stats.norm.isf(mcnemar(table, exact=True).pvalue / 2) * np.sqrt(gained + lost)

    def compute_statistic(delta):
        def compute_gradient(q):
            return gained / (q + delta) + lost / q - 2 * (total - gained - lost) / (1 - 2 * q - delta)

        q = optimize.brentq(compute_gradient, max(0, -delta) + 1e-12, (1 - delta) / 2 - 1e-12, xtol=1e-15)
        residual = gained - lost - total * delta
        return np.sign(residual) * max(0, abs(residual) - correction) / np.sqrt(total * (2 * q + delta * (1 - delta)))

    return [optimize.brentq(lambda delta: compute_statistic(delta) - z, -0.9, 0.9) for z in stats.norm.isf([0.025, 0.975])]


def compute_comparison():
    other = (other_votes >= 5).astype(int)
    table = metrics.confusion_matrix(decisions == labels, other == labels)
    return {
        "kappa": metrics.cohen_kappa_score(decisions, other),
        "kappaVariance": cohens_kappa(metrics.confusion_matrix(decisions, other)).var_kappa,
        "p": mcnemar(table, exact=True).pvalue,
        "interval": compute_tango_interval(table),
    }


def compute_subgroups():
    """With independent groups, the Wald test is Cochran's Q on the logits with DeLong's variances."""
    aucs, variances = [], []
    for in_group in (groups == group for group in range(3)):
        wins = (np.sign(scores[in_group & (labels == 1), None] - scores[in_group & (labels == 0)]) + 1) / 2
        aucs.append(metrics.roc_auc_score(labels[in_group], scores[in_group]))
        variances.append(stats.sem(wins.mean(0)) ** 2 + stats.sem(wins.mean(1)) ** 2)
    aucs = np.array(aucs)
    test = sm.stats.combine_effects(special.logit(aucs), variances / (aucs * (1 - aucs)) ** 2).test_homogeneity()
    return {"aucs": aucs.tolist(), "chiSquare": test.statistic, "p": test.pvalue}


def compute_calibration():
    observed, predicted = calibration_curve(labels, scores, n_bins=10)
    bin_sizes = np.bincount(np.searchsorted(np.linspace(0, 1, 11)[1:-1], scores))
    positive_count = labels.sum()
    targets = np.where(labels, (positive_count + 1) / (positive_count + 2), 1 / (CASE_COUNT - positive_count + 2))
    platt = sm.GLM(targets, sm.add_constant(scores), family=sm.families.Binomial()).fit(tol=1e-14)
    return {
        "brier": metrics.brier_score_loss(labels, scores),
        "expectedCalibrationError": np.average(abs(observed - predicted), weights=bin_sizes[bin_sizes > 0]),
        "platt": platt.params.tolist(),
    }


def compute_risk_coverage():
    margins = abs(votes - 5)
    answered = [margins >= margin for margin in np.unique(margins)[::-1]]
    return [[mask.mean(), metrics.zero_one_loss(labels[mask], decisions[mask])] for mask in answered]


labels = random.binomial(1, 0.4, CASE_COUNT)
votes = draw_votes(labels, 2.5)
other_votes = draw_votes(labels, 1)
scores = votes / 10
decisions = (votes >= 5).astype(int)
groups = random.integers(3, size=CASE_COUNT)
grades = random.choice([0, 0, 1, 2, 4], CASE_COUNT)
tenths = np.clip(10 * grades + random.integers(-14, 15, CASE_COUNT), 0, 40)
finding_labels = [random.choice([-1, 0, 1], CASE_COUNT, p=[0.2, 0.8 - rate, rate]) for rate in (0.1, 0.3, 0.5)]
finding_votes = [draw_votes(each, 2) for each in finding_labels]
p_values = [0.04, 0.001, 0.3, 0.011, 0.011, 0.012, 0.9]

inputs = {"labels": labels, "votes": votes, "otherVotes": other_votes, "groups": groups, "grades": grades, "tenths": tenths}
references = {
    "versions": {"scikit-learn": sklearn.__version__, "scipy": scipy.__version__, "statsmodels": sm.__version__},
    "inputs": {name: values.tolist() for name, values in inputs.items()},
    "ordinal": compute_ordinal(),
    "findings": [
        {"labels": each.tolist(), "votes": each_votes.tolist(), **compute_finding(each, each_votes)}
        for each, each_votes in zip(finding_labels, finding_votes)
    ],
    "thresholds": compute_thresholds(),
    "operatingPoint": compute_operating_point(),
    "comparison": compute_comparison(),
    "subgroups": compute_subgroups(),
    "calibration": compute_calibration(),
    "riskCoverage": compute_risk_coverage(),
    "holm": {"raw": p_values, "adjusted": multipletests(p_values, method="holm")[1].tolist()},
}
Path(__file__).with_suffix(".json").write_text(json.dumps(references))
