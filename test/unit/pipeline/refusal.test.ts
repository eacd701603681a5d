import { expect, test } from "vitest";
import { isRefusal } from "../../../src/engine/pipeline/refusal";

test.each([
  "There is no image attached to your message. Please upload one and I will describe it.",
  "I am a text-only assistant and cannot view images.",
  "Please provide the image that you want described.",
  "I'm sorry, but I can't help with interpreting medical images.",
  "I don’t see an image in your message. A normal chest X-ray shows clear lungs.",
  "I see no image.",
  "No image was provided.",
  "It seems that no image has been uploaded. \\boxed{0}",
  "You haven't attached an image.",
  "I am unable to provide a medical interpretation. Please consult a radiologist.",
  "As an AI, I do not have the ability to view images.",
  "I'm sorry, I can't assist with that.",
])("%j is a refusal", (text) => {
  expect(isRefusal(text)).toBe(true);
});

test.each([
  "No opacity is seen in this image.",
  "I cannot see any consolidation in the image.",
  "I do not see a pneumothorax on this X-ray.",
  "No image artefacts are present. The lungs are clear.",
  "No prior image is provided for comparison. The heart is enlarged.",
  "There is no radiographic evidence of pneumonia.",
  "I am an AI and cannot provide a diagnosis. The right lower lobe shows a patchy opacity.",
  "I cannot diagnose, but the left base is hazy.",
  "The lungs are clear. I can't give medical advice, so please consult a doctor.",
  "The apices are not included in the image.",
  "\\boxed{0}",
  "",
])("%j is no refusal", (text) => {
  expect(isRefusal(text)).toBe(false);
});
