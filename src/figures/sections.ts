// The order and grouping of a study's tables and plots, in the panel and in the report.
import type { Figure } from "./Figure";

export interface Section {
  title: string;
  figures: Figure[];
}

const SECTION_PATTERNS = {
  "Operating point": /^((finding-)?decisions|predictive-values|confusion-\d+)$/,
  "Precision and recall": /^precision-recall$/,
  "Comparisons between arms": /^(comparisons|decision-comparisons|differences|figure-3[ab](-\d+)?|figure-7|top-k)$/,
  Subgroups: /^(subgroups(-\d+)?|organs|experts|figure-6-\w+)$/,
  "Calibration and abstention": /^(calibration(-metrics)?|risk-coverage|histogram)$/,
  Reads: /^(reads|scaling|soft-reads|figure-2)$/,
  "Flow of cases": /^flow$/,
};
const OTHER_SECTION = "Further metrics";
const HEADLINE_PLOT_IDS = ["roc", "accuracy-by-arm"];

/** The first table and one plot, and then all other figures by topic. */
export function arrangeFigures(figures: readonly Figure[]): { headline: Figure[]; sections: Section[] } {
  const findTitle = ({ id }: Figure) =>
    Object.entries(SECTION_PATTERNS).find(([, pattern]) => pattern.test(id))?.[0] ?? OTHER_SECTION;
  const plots = figures.filter(({ kind }) => kind === "plot");
  const headline = [
    figures.find(({ kind }) => kind === "table"),
    plots.find(({ id }) => HEADLINE_PLOT_IDS.includes(id)) ?? plots.find((plot) => findTitle(plot) === OTHER_SECTION),
  ].filter((figure) => figure !== undefined);
  const others = figures.filter((figure) => !headline.includes(figure));
  const sections = [OTHER_SECTION, ...Object.keys(SECTION_PATTERNS)]
    .map((title) => ({ title, figures: others.filter((figure) => findTitle(figure) === title) }))
    .filter((section) => section.figures.length > 0);
  return { headline, sections };
}
