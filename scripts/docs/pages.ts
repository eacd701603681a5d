import { format, resolveConfig } from "prettier";
import { getAssetPath } from "../../src/engine/assets";
import { renderLimitsPage } from "./limits";
import { renderReferencePage } from "./reference";

export const REGENERATE = "node scripts/run.mjs docs";

/** The pages of the manual that come from the code, by their paths. */
export function generatePages(): Promise<[string, string][]> {
  const pages = Object.entries({ reference: renderReferencePage(), limits: renderLimitsPage() });
  return Promise.all(
    pages.map(async ([name, blocks]): Promise<[string, string]> => {
      const filepath = getAssetPath("docs", `${name}.md`);
      const text = [`<!-- Written by "${REGENERATE}". Edit the code, not this page. -->`, ...blocks].join("\n\n");
      return [filepath, await format(text, { ...(await resolveConfig(filepath)), filepath })];
    }),
  );
}
