// A scripted model whose accuracy depends on the wording of its prompts.

import sharp from "sharp";
import { createRandom } from "../../src/engine/optimize/sampling";

export const GOOD_RULE = "An opacity means pneumonia.";
export const createDiagnosePrompt = (rule = "") =>
  `---\nconfig: { temperature: 0 }\n---\nChoose {{classes}}.${rule && ` ${rule}`}\nFindings: {{description}}\n{{role "model"}}\\boxed{\n`;

export const isProposal = ({ prompt }) => prompt.includes("<current_prompt>");

/** The proposer's reply that appends `sentence` to the first line of the prompt that it was shown. */
export function appendSentence({ prompt }, sentence) {
  const current = /<current_prompt>\n([^]*)\n<\/current_prompt>/.exec(prompt)[1];
  return `They share a cause. <new_prompt>${current.replace(/$/m, ` ${sentence}`)}</new_prompt>`;
}

const caseNumbers = new Map();

/** The number that `createPng` drew. */
export async function getCaseNumber(image) {
  if (!caseNumbers.has(image)) {
    const [red, green] = await sharp(Buffer.from(image, "base64")).raw().toBuffer();
    caseNumbers.set(image, red + 256 * green);
  }
  return caseNumbers.get(image);
}

/**
 * Odd cases have an opacity, which a dictated prompt also reports in half the reads of the others. A verdict follows the
 * description if its prompt has `GOOD_RULE`, and is otherwise random. `propose` answers the optimizer's proposer.
 */
export function createReaderScript(propose = (request) => appendSentence(request, GOOD_RULE)) {
  return async (request) => {
    const { kind, prompt, seed, image } = request;
    if (isProposal(request)) return propose(request);
    if (kind === "describe") {
      const number = await getCaseNumber(image);
      const hasOpacity = number % 2 === 1 || (/pneumonia/i.test(prompt) && seed % 2 === 0);
      const heart = seed % 3 === 0 ? "The heart is enlarged." : "No pleural effusion.";
      return `Study ${number}x${seed % 1000}. ${hasOpacity ? "A hazy opacity suggests pneumonia." : "No opacity or pneumonia."} ${heart}`;
    }
    if (prompt.includes(GOOD_RULE)) return `\\boxed{${Number(prompt.includes("hazy opacity"))}}`;
    const [, number, draw] = /Study (\d+)x(\d+)/.exec(prompt);
    return `\\boxed{${Number(createRandom(1000 * number + Number(draw) + prompt.length)() < 0.5)}}`;
  };
}
