import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { createEngine } from "../../../src/engine/engine";
import { checkStudy } from "../../../src/engine/run/study-file";
import { expandSweeps } from "../../../src/engine/run/sweeps";
import { createWorkspace } from "../../support/workspace";

const workspace = createWorkspace();
const engine = createEngine({ workspaceDirectory: workspace.root });
afterAll(workspace.remove);

const checkArms = (lines) => checkStudy(engine, `data: { folder: data }\ntask: pneumonia\narms:\n${lines}`);

test("lists make one arm for each combination, in the file's order", () => {
  const { value } = checkArms(
    "  first: {}\n  wording: { diagnose: [diagnose, diagnose.paper], model: [a:1b, b:1b], samples: 2 }\n  last: {}\n",
  );
  expect(Object.keys(value.arms)).toEqual([
    "first",
    "wording (diagnose, a:1b)",
    "wording (diagnose, b:1b)",
    "wording (diagnose.paper, a:1b)",
    "wording (diagnose.paper, b:1b)",
    "last",
  ]);
  expect(value.arms["wording (diagnose.paper, a:1b)"]).toEqual({
    diagnose: "diagnose.paper",
    model: "a:1b",
    samples: 2,
  });
});

test("a list of views makes one arm each, and a list inside one view is no sweep", () => {
  const { value } = checkArms(
    "  a: { view: [{}, { size: 64 }] }\n  b: { view: { window: [lung, mediastinum, bone] } }\n",
  );
  expect(Object.keys(value.arms)).toEqual(["a (default view)", "a (size 64)", "b"]);
});

test("an arm whose values would make too long a name is numbered", () => {
  const { value } = checkArms(`  big: { model: [short, ${"m".repeat(80)}] }\n`);
  expect(Object.keys(value.arms)).toEqual(["big (short)", "big (2)"]);
});

test.each([
  [
    "  a:\n    diagnose:\n      - diagnose\n      - diagnos\n",
    7,
    /^arms\.a\.diagnose\.1: There is no prompt named "diagnos"/,
  ],
  ["  a:\n    model:\n      - x\n      - 3\n", 7, /^arms\.a\.model\.1: Expected text/],
  ["  a:\n    model:\n      - x\n      - x\n", 7, /"x" is listed twice/],
  ["  a:\n    view:\n      - { size: 64 }\n      - { sise: 64 }\n", 7, /^arms\.a\.view\.1: Unknown key "sise"/],
  ["  a:\n    model: []\n", 5, /List at least one value/],
  ["  a:\n    model: [x, y]\n    samples: 0\n", 6, /^arms\.a\.samples: /],
  ["  a:\n    samples: [1, 2]\n", 5, /Expected a number/],
  ["  a: { model: [x, y] }\n  a (x): {}\n", 5, /Two arms would be named "a \(x\)"/],
  ["  a: {}\n  b: { model: [a, b, c, d, e, f], diagnoseModel: [a, b, c, d, e, f] }\n", 5, /37 arms; the limit is 32/],
])("an error in %j is reported once, on line %i", (lines, line, message) => {
  expect(checkArms(lines).problems).toEqual([{ line, severity: "error", message: expect.stringMatching(message) }]);
});

test("a sweep has as many distinct arms as the product of its lists' lengths", () => {
  const list = fc.uniqueArray(fc.stringMatching(/^[a-z]{1,40}$/), { minLength: 1, maxLength: 3 });
  const property = fc.property(list, list, list, (model, describe, diagnose) => {
    const specs = Object.values(expandSweeps({ arms: { a: { model, describe, diagnose } } }).data.arms);
    expect(new Set(specs.map((spec) => JSON.stringify(spec))).size).toBe(
      model.length * describe.length * diagnose.length,
    );
  });
  fc.assert(property, { seed: 1 });
});
