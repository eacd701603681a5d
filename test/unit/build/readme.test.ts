import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createMarketplaceReadme, getBaseUrls } from "../../../scripts/build/readme";
import { getAssetPath } from "../../../src/engine/assets";

const readme = readFileSync(getAssetPath("README.md"), "utf8");
const listTargets = (markdown) => markdown.match(/(?<=\]\()[^)]+/g);

test.each(["git@github.com:lab/tool.git", "https://user:token@github.com/lab/tool"])(
  "with the remote %s, the README's image and links lead to files of that commit",
  (remote) => {
    const page = createMarketplaceReadme(readme, getBaseUrls(remote, "abc"));
    expect(page).toContain("](https://github.com/lab/tool/raw/abc/media/screenshots/compare.png)");
    expect(listTargets(page).filter((target) => !target.startsWith("https://"))).toEqual([]);
    const files = page.match(/(?<=github\.com\/lab\/tool\/blob\/abc\/)[^)#]+/g);
    expect(files.filter((file) => !existsSync(getAssetPath(file)))).toEqual([]);
  },
);

test("without a public remote, the page has no broken link or image", () => {
  const page = createMarketplaceReadme(readme, getBaseUrls("/home/user/tool", "abc"));
  expect(listTargets(page)).toEqual(["https://ollama.com"]);
  expect(page).toContain("Studies (`docs/studies.md`)");
});
