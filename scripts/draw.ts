// Draws the sample radiograph and the icon: `npx tsx scripts/draw.ts`. No patient's image went into either.
import { readFileSync } from "node:fs";
import sharp from "sharp";
import { getAssetPath } from "../src/engine/assets";

const drawRepeatedly = (count: number, draw: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => draw(index)).join("");
const drawBothSides = (shapes: string) => `${shapes}<g transform="translate(512) scale(-1 1)">${shapes}</g>`;
const applyBlur = (radius: number, shapes: string) => `<g filter="url(#blur${radius})">${shapes}</g>`;

function drawRib(index: number): string {
  const [y, reach] = [92 + 33 * index, 178 - 104 * (1 - Math.exp(-index / 1.9))];
  return `<path d="M244 ${y}C${reach + 70} ${y - 22} ${reach} ${y - 8} ${reach - 6} ${y + 34}" stroke-opacity=".3" stroke-width="12"/>
    <path d="M${reach - 6} ${y + 34}Q${reach + 10} ${y + 72} ${reach + 84} ${y + 84}" stroke-opacity=".11" stroke-width="13"/>`;
}

function drawVessel(index: number): string {
  const [dx, dy] = [-100 * Math.cos(index / 4.4 - 1.25), 135 * Math.sin(index / 4.4 - 1.25)];
  return `<path d="M222 236q${dx * 0.6} ${dy * 0.25} ${dx} ${dy}" stroke-opacity=".14" stroke-width="${2 + (index % 3)}"/>`;
}

const chest = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 512 512" width="512" height="512">
  ${[2, 5, 14].map((r) => `<filter id="blur${r}" x="-50%" y="-50%" width="200%" height="200%"><feGaussianBlur stdDeviation="${r}"/></filter>`).join("")}
  <rect width="512" height="512"/>
  ${applyBlur(14, drawBothSides(`<path fill="#666" d="M290-30H196C192 40 110 44 10 76L-30 200 40 190C52 300 36 420 48 560H290Z"/>`))}
  ${applyBlur(14, `<rect x="206" y="-20" width="100" height="560" fill="#b4b4b4"/><rect x="70" y="370" width="372" height="200" rx="50" fill="#b8b8b8"/>`)}
  ${applyBlur(5, drawBothSides(`<path fill="#1d1d1d" d="M226 100C210 56 160 76 128 128 92 190 76 320 78 428 104 372 170 362 222 388 226 300 232 180 226 100Z"/>`))}
  ${applyBlur(2, drawBothSides(`<g fill="none" stroke="#fff" stroke-linecap="round">${drawRepeatedly(12, drawVessel)}</g>`))}
  ${applyBlur(5, `<path fill="#b6b6b6" d="M230 170C262 128 306 140 300 190 318 250 384 300 372 384 330 410 230 404 206 386 186 330 206 270 226 240Z"/>`)}
  ${applyBlur(14, `<g fill="#ddd" fill-opacity=".5"><ellipse cx="146" cy="318" rx="44" ry="32"/><circle cx="166" cy="330" r="22"/></g>`)}
  ${applyBlur(
    2,
    drawRepeatedly(
      17,
      (index) => `<rect x="238" y="${30 * index}" width="36" height="24" rx="6" fill="#fff" fill-opacity=".17"/>`,
    ),
  )}
  ${applyBlur(5, `<path d="M256 0V168m0 0-26 46m26-46 28 44" stroke="#333" stroke-opacity=".55" stroke-width="15" fill="none"/>`)}
  ${applyBlur(2, drawBothSides(`<g fill="none" stroke="#fff" stroke-linecap="round">${drawRepeatedly(10, drawRib)}<path d="M228 122C180 116 140 78 66 82" stroke-opacity=".4" stroke-width="14"/></g>`))}
</svg>`;

const glyph = readFileSync(getAssetPath("media/icon.svg"), "utf8").replace(
  "<svg ",
  '<svg x="36" y="36" width="184" height="184" color="#fff" ',
);
const icon = `<svg xmlns="http://www.w3.org/2000/svg" width="256" height="256"><rect width="256" height="256" rx="48" fill="#14506e"/>${glyph}</svg>`;

void sharp(Buffer.from(chest)).removeAlpha().toColourspace("b-w").png().toFile(getAssetPath("media/sample-chest.png"));
void sharp(Buffer.from(icon)).png().toFile(getAssetPath("media/icon.png"));
