/** PadChest's labels for the findings of the shipped tasks. A row lists a subtype without its parent, so each is named. */
export const PADCHEST_LABELS = new Map([
  [
    "atelectasis",
    [
      "atelectasis",
      "atelectasis basal",
      "laminar atelectasis",
      "segmental atelectasis",
      "lobar atelectasis",
      "round atelectasis",
      "total atelectasis",
    ],
  ],
  [
    "pleural effusion",
    [
      "pleural effusion",
      "loculated pleural effusion",
      "loculated fissural effusion",
      "hydropneumothorax",
      "empyema",
      "hemothorax",
    ],
  ],
  [
    "infiltration",
    [
      "infiltrates",
      "alveolar pattern",
      "interstitial pattern",
      "ground glass pattern",
      "reticular interstitial pattern",
      "reticulonodular interstitial pattern",
      "miliary opacities",
    ],
  ],
  ["mass", ["mass", "pulmonary mass"]],
  ["nodule", ["nodule", "multiple nodules"]],
  ["pneumonia", ["pneumonia", "atypical pneumonia"]],
  ["pneumothorax", ["pneumothorax", "hydropneumothorax"]],
  ["edema", ["pulmonary edema"]],
  ["fibrosis", ["pulmonary fibrosis"]],
  ["pleural thickening", ["pleural thickening", "apical pleural thickening", "calcified pleural thickening"]],
  ["hernia", ["hiatal hernia"]],
]);
