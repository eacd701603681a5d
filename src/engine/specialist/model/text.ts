// The text model: its weights and its tokenizer.
import { Tokenizer } from "@huggingface/tokenizers";
import * as z from "zod";
import { UserError } from "../../../core/errors";
import type { Context } from "../messages";
import type { Tensors } from "../safetensors";
import type { Source } from "../sources";
import { Pretrained } from "./pretrained";
import { T5Config, getT5Shapes } from "./t5";

export const MAX_TEXT_TOKENS = 512;
export const MAX_ANSWER_TOKENS = 128;
/** More than the most tokens can hold, so that a huge text costs no more than a long one. */
const MAX_CHARACTERS = 32 * MAX_TEXT_TOKENS;

const TokenizerFile = z.looseObject({
  added_tokens: z.array(z.object({ id: z.int() })),
  model: z.looseObject({ type: z.literal("Unigram"), vocab: z.array(z.tuple([z.string(), z.number()])) }),
});

export class TextModel {
  readonly config: T5Config;
  private readonly pretrained: Pretrained;
  private readonly tokenizer: Tokenizer;
  private readonly isWord: (id: number) => boolean;

  constructor(source: Source) {
    this.pretrained = new Pretrained(source, "Flan-T5");
    this.config = this.pretrained.readJson("config.json", T5Config);
    const file = this.pretrained.readJson("tokenizer.json", TokenizerFile);
    const specialIds = new Set(file.added_tokens.map(({ id }) => id));
    // Pieces never hold a space, so no text can spell a special token such as </s> once it is renamed.
    const vocab = file.model.vocab.map(([piece, score], id) => [specialIds.has(id) ? `mark ${id}` : piece, score]);
    this.isWord = (id) => id < vocab.length && !specialIds.has(id);
    this.tokenizer = this.pretrained.withFile("tokenizer.json", () => {
      if (vocab.length > this.config.vocab_size) throw new Error("it has more tokens than the model");
      return new Tokenizer({ ...file, added_tokens: [], model: { ...file.model, vocab } }, {});
    });
  }

  /** A fresh copy from the disk. */
  readWeights(): Tensors {
    const { get } = this.pretrained.readWeights();
    return new Map([...getT5Shapes(this.config)].map(([name, dims]) => [name, get(name, dims)]));
  }

  /** Question, options, caption, rationale, cue. If they do not fit, the rationale is shortened, then the caption. */
  encodePrompt({ question, options, caption, rationale }: Context): number[] {
    const encodeSection = (label: string, text: string | null) =>
      text?.trim() ? this.tokenize(`${label}: ${text}`) : [];
    // Flan-T5 was tuned on lists under "OPTIONS:"; under "Options:" it does not choose from them.
    const questionIds = [
      ...encodeSection("Question", question),
      ...encodeSection("OPTIONS", options.map((option) => `- ${option}`).join(" ")),
    ];
    const cue = [...this.tokenize("Answer:"), this.config.eos_token_id];
    const freeTokens = MAX_TEXT_TOKENS - questionIds.length - cue.length;
    if (freeTokens < 0) {
      const message = `The question "${question.slice(0, 60)}…" and its options are over ${MAX_TEXT_TOKENS} tokens.`;
      throw new UserError("badData", message, "Shorten the question, or give fewer options.");
    }
    return [
      ...questionIds,
      ...[...encodeSection("Caption", caption), ...encodeSection("Rationale", rationale)].slice(0, freeTokens),
      ...cue,
    ];
  }

  /** What the decoder is to write. */
  encodeTarget(answer: string): number[] {
    return [...this.tokenize(answer), this.config.eos_token_id].slice(0, MAX_ANSWER_TOKENS);
  }

  decodeTokens(ids: number[]): string {
    const words = ids.filter(this.isWord);
    return words.length > 0 ? this.tokenizer.decode(words, { clean_up_tokenization_spaces: false }).trim() : "";
  }

  private tokenize(text: string): number[] {
    return this.tokenizer.encode(text.trim().slice(0, MAX_CHARACTERS).trimEnd(), { add_special_tokens: false }).ids;
  }
}
