import { Dotprompt } from "dotprompt";
import type { Message } from "../providers/server";
import type { Values } from "../tasks/task-types";
import type { Prompt } from "./prompt";

/** A message whose images are still names: one of the case's, or undefined for all of them. */
export interface TemplateMessage extends Omit<Message, "images"> {
  media: { name?: string; offset: number }[];
}

/** `imageNames` are those of the case, which `{{#if images.NAME}}` can test. */
export type RenderPrompt = (values: Values, imageNames?: readonly string[]) => Promise<TemplateMessage[]>;

/** A noncharacter stands for "<" in values until dotprompt has split the messages at its own <<<markers>>>. */
const ANGLE = "\uFDD0";
const ALL_IMAGES = "*";

/** Servers turn text such as <end_of_turn> and [INST] into control tokens; a space keeps it text. */
function escapeControlTokens(value: string): string {
  return value.replace(/<(?=[|｜/\p{L}_][^\s<>]*>)|\[(?=\/?[A-Z_]{3,}\])/gu, "$& ").replaceAll("<", ANGLE);
}

/** Ollama reads [img] and [img-0] as the position of an image, wherever they stand. */
function joinText(parts: readonly { text?: string }[]): string {
  return parts
    .map(({ text = "" }) => text)
    .join("")
    .replaceAll(ANGLE, "<")
    .replaceAll("[img", "[ img");
}

/** Consecutive calls with the same values share one rendering. */
export async function compilePrompt({
  body,
  defaults,
  variables,
  imageNames: usedNames,
}: Prompt): Promise<RenderPrompt> {
  const template = await new Dotprompt().compile({ template: body });
  const render = async (values: string[], imageNames: readonly string[]) => {
    const input = Object.fromEntries(variables.map((name, index) => [name, escapeControlTokens(values[index]!)]));
    const images = Object.fromEntries(imageNames.map((name) => [name, name]));
    const { messages } = await template({ input: { ...input, image: ALL_IMAGES, images } });
    return messages
      .map(({ role, content }): TemplateMessage => {
        const text = joinText(content).trim();
        const getOffset = (index: number) =>
          Math.min(text.length, joinText(content.slice(0, index)).trimStart().length);
        const media = content.flatMap(({ media }, index) =>
          media ? { name: media.url === ALL_IMAGES ? undefined : media.url, offset: getOffset(index) } : [],
        );
        return { role: role === "model" ? "assistant" : role === "system" ? "system" : "user", text, media };
      })
      .filter(({ text, media }) => text !== "" || media.length > 0);
  };
  let last: { inputs: string[]; messages: Promise<TemplateMessage[]> } | undefined;
  return (given, imageNames = usedNames) => {
    const values = variables.map((name) => defaults[name] ?? given[name] ?? "");
    const presentNames = usedNames.filter((name) => imageNames.includes(name));
    const inputs = [...values, presentNames.join()];
    if (!last?.inputs.every((value, index) => value === inputs[index]))
      last = { inputs, messages: render(values, presentNames) };
    return last.messages;
  };
}
