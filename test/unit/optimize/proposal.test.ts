import { readFileSync } from "node:fs";
import { Dotprompt } from "dotprompt";
import fc from "fast-check";
import { expect, test } from "vitest";
import { closeProposal, formatErrors, parseProposal, splitPromptFile } from "../../../src/engine/optimize/proposal";

const PREFIX = "---\nconfig: { temperature: 0 }\n---\n{{media url=image}}\n";
const SUFFIX = '\n{{role "model"}}\\boxed{\n';
const FILE = `${PREFIX}Classify: {{description}}${SUFFIX}`;

test("the proposer edits neither the front matter, nor the image, nor the prefill", () => {
  expect(splitPromptFile(FILE)).toEqual({ prefix: PREFIX, text: "Classify: {{description}}", suffix: SUFFIX });
});

test.each([
  "Analysis.\n<new_prompt>\nUse $& {{ description }}\n</new_prompt>\nDone.",
  "I write between <new_prompt> and </new_prompt>.\n<NEW_PROMPT>Use $& {{ description }}< /new_prompt>",
  "Here is the <new_prompt> block:\n<new_prompt>\n```text\nUse $& {{ description }}\n```\n</new_prompt>",
])("the last block of a reply is the new text %#", (reply) => {
  expect(parseProposal(reply, FILE)).toEqual({ prompt: `${PREFIX}Use $& {{ description }}${SUFFIX}` });
});

test.each([
  ["<new_prompt>Truncated {{description}}", "no complete <new_prompt> block"],
  ["<new_prompt> </new_prompt>", "is empty"],
  ["<new_prompt>Classify: {description}</new_prompt>", "lacks {{description}}"],
  ["<new_prompt>---\nmodel: other\n---\n{{description}}</new_prompt>", "front matter"],
])("the reply %j is unusable", (reply, message) => {
  expect(parseProposal(reply, FILE).error).toContain(message);
});

test("the parts of any file concatenate to that file", () => {
  const part = fc.oneof(fc.string(), fc.constantFrom(PREFIX, SUFFIX, "---\n", "\r\n"));
  const property = fc.property(fc.array(part), (parts) => {
    const { prefix, text, suffix } = splitPromptFile(parts.join(""));
    expect(prefix + text + suffix).toBe(parts.join(""));
  });
  fc.assert(property, { seed: 1 });
});

test("the proposer's prompt shows the placeholders of the edited prompt, and truncated errors", async () => {
  const source = readFileSync(new URL("../../../prompts/optimizer/propose.prompt", import.meta.url), "utf8");
  const errors = formatErrors([
    { input: "word\n".repeat(500), output: "0", predicted: "normal", expected: "pneumonia" },
  ]);
  const input = {
    prompt: splitPromptFile(FILE).text,
    errors,
    task: "The task is to classify an X-ray.",
    constraint: "Name no disease.",
  };
  const { messages } = await new Dotprompt().render(source, { input });
  const { text } = messages[0].content[0];
  expect(text).toContain("<current_prompt>\nClassify: {{description}}\n</current_prompt>");
  expect(text).toContain("word …\nThe model wrote: 0\nResulting answer: normal\nCorrect answer: pneumonia");
  expect(text).toContain("- Name no disease.");
});

test("only a block that was opened and never closed gets a closing tag", () => {
  expect(closeProposal("<new_prompt>Text")).toBe("<new_prompt>Text</new_prompt>");
  expect(closeProposal("<new_prompt>Text</new_prompt> Done")).toBe("<new_prompt>Text</new_prompt> Done");
  expect(closeProposal("Text")).toBe("Text");
});
