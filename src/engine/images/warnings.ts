import { SKIPPED_RULE_NAMES } from "../../core/format";
import type { ImageInfo } from "../../core/image";
import { isLoopback } from "../providers/address";

/** A warning if the image is marked as having burned-in text and any of `serverUrls` is on another machine. */
export function getBurnedInTextWarnings(
  { hasBurnedInText }: Pick<ImageInfo, "hasBurnedInText">,
  serverUrls: string[],
): string[] {
  const remoteUrls = serverUrls.filter((url) => !isLoopback(url));
  if (!hasBurnedInText || remoteUrls.length === 0) return [];
  return [
    "The file is marked as having burned-in text (BurnedInAnnotation is YES), which may identify the patient. " +
      `Text that is not cropped away goes to ${remoteUrls.join(", ")}.`,
  ];
}

/** What the user must know about a rendered image before it is sent to `serverUrls`. */
export function getImageWarnings(info: ImageInfo, serverUrls: string[]): string[] {
  const { skippedRule, display } = info;
  const warnings = getBurnedInTextWarnings(info, serverUrls);
  if (skippedRule) {
    const replacement = display === "window" ? "the file's next window" : `the ${display} rule`;
    const outcome = skippedRule === "transparency" ? "it is not applied" : `${replacement} is used`;
    warnings.push(`The image is flat or nearly flat with ${SKIPPED_RULE_NAMES[skippedRule]}, so ${outcome}.`);
  }
  if (info.isFlat) warnings.push("The chosen window maps the whole image to one grey level.");
  return warnings;
}
