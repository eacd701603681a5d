const IMAGE = String.raw`(?:image|picture|photo|attachment|x-ray|radiograph|scan)s?`;
const CANNOT = String.raw`(?:can ?not|can't|unable to|not able to|won't|will not|do not|don't|must decline to)`;
const ATTACHED = String.raw`(?:attached|provided|uploaded|included|shared|received)`;

/** The model says that it has no image. Whatever it writes after that is not about the case. */
const NO_IMAGE = new RegExp(
  [
    String.raw`^(?:\W|(?:sorry|but|it|seems|appears|looks like|that|there|is|was|i see|i received)\b)*no ${IMAGE}(?: (?:is|was|has been))?(?: ${ATTACHED}\b(?! for comparison)|[.,]| (?:in|with) your| here| to (?:describe|analy[sz]e))`,
    String.raw`\bI(?:'m| am)? ${CANNOT} (?:\w+ly )?(?:have the (?:cap)?ability to )?(?:see|view|access|open|process) (?:an|any|the|your|this)? ?(?:attached )?${IMAGE}(?! (?:clearly|well|in (?!your|the (?:message|prompt|chat))|artefact|artifact|quality|of a|showing))`,
    String.raw`\byou (?:have not|haven't|did not|didn't|forgot to) (?:attach|provide|upload|include|share)\w* (?:an|any|the) ${IMAGE}`,
    String.raw`^(?:please|could you(?: please)?|kindly) (?:provide|upload|attach|share|send) (?:me )?(?:with )?(?:an|the|a) (?:medical |chest )?${IMAGE}`,
    String.raw`\b(?:I am|I'm|as) a text-(?:only|based)`,
  ].join("|"),
  "i",
);
const DECLINES = new RegExp(
  String.raw`\bI(?:'m| am)?\b[^.]{0,60}?\b${CANNOT} (?:help|assist|interpret|analy[sz]e|provide|describe|diagnose|give|offer|comply|fulfil)`,
  "i",
);
/** A sentence that accompanies a refusal, and says nothing of the image. */
const BOILERPLATE =
  /\b(?:sorry|apologi[sz]e|consult|professional|radiologist|doctor|physician|healthcare|medical advice|language model|an AI|let me know|feel free|anything else|expertise)\b/i;
const CONTINUES = /\b(?:however|but|that said)\b(?!,? (?:I|as an?|you|a (?:doctor|radiologist))\b)/i;
/** A refusal stands at the start of a reply; the bound also keeps the patterns linear. */
const MAX_CHARACTERS = 1200;
const OPENING_SENTENCES = 2;

export const REFUSAL_NOTE = "The model refused, or said that it got no image.";

/** Whether a reply to a prompt with an image declines to read it. A disclaimer before a description is no refusal. */
export function isRefusal(answer: string): boolean {
  const sentences = answer
    .slice(0, MAX_CHARACTERS)
    .replaceAll("\u2019", "'")
    .split(/(?<=[.!?])\s+|\n+/)
    .filter(Boolean);
  if (sentences.slice(0, OPENING_SENTENCES).some((sentence) => NO_IMAGE.test(sentence))) return true;
  const isUninformative = (sentence: string) =>
    (DECLINES.test(sentence) || BOILERPLATE.test(sentence)) && !CONTINUES.test(sentence);
  return answer.length <= MAX_CHARACTERS && DECLINES.test(sentences.join(" ")) && sentences.every(isUninformative);
}
