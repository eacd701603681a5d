import type { Window } from "./image";

/** In Hounsfield units. */
export const CT_PRESETS = {
  lung: { center: -600, width: 1500 },
  mediastinum: { center: 50, width: 350 },
  abdomen: { center: 40, width: 400 },
  bone: { center: 400, width: 1800 },
  brain: { center: 40, width: 80 },
} as const satisfies Record<string, Window>;

/**
 * MedGemma 1.5's red, green and blue windows: -1024..1024, -135..215 and 0..80 HU, each mapped linearly to 0..255.
 * Source: notebooks/high_dimensional_ct_hugging_face.ipynb in github.com/Google-Health/medgemma.
 */
export const MEDGEMMA_WINDOWS: readonly Window[] = [
  { center: 0, width: 2048 },
  { center: 40, width: 350 },
  { center: 40, width: 80 },
];
