import { h } from "preact";
import { computeOrdinalMetrics } from "../../../src/engine/stats/agreement";
import { computeThresholdCurves } from "../../../src/engine/stats/curves";
import { groupByCutPoints, groupByValue } from "../../../src/engine/stats/grouping";
import { computeRanking } from "../../../src/engine/stats/intervals";
import { computeMultilabelMetrics, UNKNOWN_LABEL } from "../../../src/engine/stats/multilabel";
import { applyThreshold, computeOperatingPoint } from "../../../src/engine/stats/operating-point";
import { computeLevels } from "../../../src/engine/stats/ranking";
import { computeBinaryRiskCoverage } from "../../../src/engine/stats/risk-coverage";
import { createSample } from "../../../src/engine/stats/sample";
import { analyzeSubgroups } from "../../../src/engine/stats/subgroups";
import { ConfusionMatrixPlot } from "../../../src/figures/ConfusionMatrixPlot";
import { RocPlot } from "../../../src/figures/CurvePlots";
import { FlowDiagram } from "../../../src/figures/FlowDiagram";
import { FindingsPlot, SubgroupPlot } from "../../../src/figures/ForestPlot";
import { RiskCoveragePlot } from "../../../src/figures/RiskCoveragePlot";
import { createRandom } from "./fixtures";

/** Without `patients`, each case is its own patient. */
export function buildSample(labels, patients = [], classCount = 2) {
  return createSample(
    Array.from(labels, (label, index) => ({ label, patient: patients[index]?.toString() ?? null })),
    classCount,
  );
}

/** null becomes NaN. */
export const toFloats = (values) => new Float64Array(values.map((value) => value ?? NaN));

/** Simulated results of `caseCount` cases, in which every user-supplied name ends with `suffix`. */
export function simulateMetrics(caseCount, suffix = "") {
  const { drawUniform, normal } = createRandom(3);
  const generate = (createValue) => Array.from({ length: caseCount }, (_, index) => createValue(index));
  const labels = generate(() => Number(drawUniform() < 0.35));
  const sample = buildSample(
    labels,
    generate((index) => index >> 1),
  );
  const drawScores = (truths, shift) =>
    toFloats(truths.map((label) => Math.round(16 / (1 + Math.exp(shift / 2 - shift * label - 1.3 * normal()))) / 16));
  const arms = [2.2, 1.4].map((shift, index) => {
    const scores = drawScores(labels, shift);
    const levels = computeLevels(scores, sample.labels, 1);
    return {
      name: ["describe-then-diagnose", "zero-shot"][index] + suffix,
      ...computeRanking(sample, [levels], caseCount),
      scores,
      perClass: [],
      curves: computeThresholdCurves(levels),
      riskCoverage: computeBinaryRiskCoverage(sample, scores, 0.5),
    };
  });
  const readers = [0.4, 0.7].map((threshold, index) => ({
    name: `reader ${index + 1}${suffix}`,
    ...computeOperatingPoint(sample, applyThreshold(drawScores(labels, 3), threshold)),
  }));
  const subgroups = [
    groupByValue(
      `Sex${suffix}`,
      generate(() => (drawUniform() < 0.5 ? "F" : "M") + suffix),
    ),
    groupByCutPoints(
      "Age",
      generate((index) => (index % 60 ? String(55 + 18 * normal()) : "")),
      [40, 65],
    ),
  ].map((grouping) => analyzeSubgroups(sample, [{ target: 1, scores: arms[0].scores }], grouping));
  const prevalences = {
    "Enlarged cardiomediastinum": 0.1,
    Edema: 0.3,
    "Pleural effusion": 0.4,
    Fracture: 0.02,
    Hernia: 0,
  };
  const findings = Object.entries(prevalences).map(([name, prevalence]) => ({
    name: name + suffix,
    labels: Int32Array.from(generate(() => (drawUniform() < 0.1 ? UNKNOWN_LABEL : Number(drawUniform() < prevalence)))),
  }));
  const findingScores = findings.map((finding) => drawScores([...finding.labels], 1 + 2 * drawUniform()));
  const grades = generate(() => Math.floor(5 * drawUniform() ** 2));
  const ordinal = computeOrdinalMetrics(
    buildSample(grades, [], 5),
    toFloats(grades.map((grade) => grade + 0.7 * normal())),
  );
  return {
    sample,
    arms,
    readers,
    subgroups,
    ordinal,
    multilabel: computeMultilabelMetrics(sample, findings, findingScores),
  };
}

/** One element of each plot of the simulated results. */
export function createMetricPlots(caseCount, suffix = "") {
  const { arms, readers, subgroups, ordinal, multilabel } = simulateMetrics(caseCount, suffix);
  const grades = ["none", "mild", "moderate", "severe", "proliferative retinopathy"].map((name) => name + suffix);
  const exclusions = [
    { label: `Label is uncertain or blank${suffix}`, count: 112 },
    { label: "ViewPosition is not one of PA, AP or LATERAL in the table", count: 1038 },
    { label: "Duplicate image", count: 0 },
  ];
  const splits = [
    { label: "Tuning", count: 450 },
    { label: "Held-out", count: 400 },
  ];
  const stages = [
    { label: "Rows in labels.csv", count: 2000, exclusions },
    { label: "Eligible cases", count: 850, details: splits },
    { label: "Held-out cases", count: 400, exclusions: [{ label: "No valid vote", count: 3 }] },
    { label: "Analysed", count: 397 },
  ];
  return {
    subgroups: h(SubgroupPlot, { subgroups, overall: arms[0] }),
    findings: h(FindingsPlot, { metrics: multilabel }),
    grades: h(ConfusionMatrixPlot, { classes: grades, confusion: ordinal.confusion }),
    confusion: h(ConfusionMatrixPlot, { classes: ["normal", "pneumonia"], confusion: readers[0].confusion }),
    riskCoverage: h(RiskCoveragePlot, { arms }),
    roc: h(RocPlot, {
      arms: [...arms, ...readers.map((reader) => ({ ...reader, source: "decisions", curves: { roc: [] } }))],
    }),
    flow: h(FlowDiagram, { stages }),
  };
}
