import { render } from "preact-render-to-string";
import { h } from "preact";
import { expect, test, vi } from "vitest";
import { computeCalibration } from "../../../src/engine/stats/calibration";
import { applyThreshold, compareDecisions } from "../../../src/engine/stats/operating-point";
import { ConfusionMatrixPlot } from "../../../src/figures/ConfusionMatrixPlot";
import { SubgroupPlot } from "../../../src/figures/ForestPlot";
import { formatP } from "../../../src/figures/format";
import * as tables from "../../../src/figures/metric-tables";
import { Selectable } from "../../../src/figures/Selectable";
import { createMetricPlots, simulateMetrics } from "./metric-fixtures";

/** The buttons in the tree of `node`. Only the root and `Selectable` components are expanded. */
function findButtons(node) {
  if (Array.isArray(node)) return node.flatMap(findButtons);
  if (node?.type === Selectable) return [Selectable(node.props).props].filter(({ role }) => role === "button");
  return node?.props ? findButtons(node.props.children) : [];
}

test.each([0, 1, 200])("every plot of %i cases has finite coordinates and escapes its names", (caseCount) => {
  for (const [name, element] of Object.entries(createMetricPlots(caseCount, "<b>\u001b"))) {
    const svg = render(element);
    expect(svg, name).not.toMatch(/NaN|Infinity|undefined|<b>|role="button"/);
    expect(svg, name).not.toContain("\u001b");
  }
});

test("the plots show the counts, the readers and the groups that are too small", () => {
  const { subgroups, roc, flow } = createMetricPlots(200);
  expect(render(subgroups)).toMatch(/>\(missing\)<.*>too small to judge</);
  expect(render(roc)).toMatch(/reader 2, sensitivity 0\.\d+, specificity/);
  expect(render(flow)).toContain("Excluded (n\u00a0=\u00a01,150)");
  expect(render(flow)).not.toContain("Duplicate image");
});

test("a confusion matrix cell is selected by mouse and keyboard", () => {
  const onSelect = vi.fn();
  const props = {
    classes: ["normal", "edema"],
    confusion: [
      [5, 2],
      [1, 7],
    ],
    onSelect,
  };
  const buttons = findButtons(ConfusionMatrixPlot(props));
  expect(buttons[1]["aria-label"]).toBe("normal predicted as edema: 2 cases");
  buttons[1].onClick();
  for (const key of ["Tab", "Enter"]) buttons[2].onKeyDown({ key, preventDefault: vi.fn() });
  expect(onSelect.mock.calls).toEqual([
    [0, 1],
    [1, 0],
  ]);
  expect(render(h(ConfusionMatrixPlot, props))).toContain('role="group"');
});

test("a subgroup's row is selected by its column and group", () => {
  const { subgroups, arms } = simulateMetrics(200);
  const onSelect = vi.fn();
  const forest = SubgroupPlot({ subgroups, overall: arms[0], onSelect });
  findButtons(forest.type(forest.props))
    .find((button) => button["aria-label"].startsWith("≥ 65"))
    .onClick();
  expect(onSelect.mock.calls).toEqual([[1, 2]]);
});

test.each([1, 200])("every table of %i cases has a cell for each column", (caseCount) => {
  const { sample, arms, subgroups, ordinal, multilabel } = simulateMetrics(caseCount);
  const comparison = compareDecisions(sample, ...arms.map(({ scores }) => applyThreshold(scores, 0.5)));
  const results = [
    tables.createOrdinalTable([{ name: "a", metrics: ordinal }]),
    tables.createFindingsTable([{ name: "a", metrics: multilabel }]),
    tables.createDecisionComparisonTable([{ nameA: "a", nameB: "b", comparison }]),
    tables.createSubgroupTable([{ name: "a", subgroups }]),
    tables.createCalibrationTable([{ name: "a", raw: computeCalibration(sample, arms[0].scores), recalibrated: null }]),
  ];
  for (const { head, rows } of results) {
    expect(new Set(rows.map(({ length }) => length))).toEqual(new Set([head.length]));
    expect(rows.join()).not.toMatch(/NaN|undefined|null/);
  }
});

test("a p-value below 0.05 is not rounded up to it", () => {
  expect([0.0494, 0.0496, 0.04999, 0.05].map(formatP)).toEqual(["0.049", "0.0496", "0.0499", "0.050"]);
});
