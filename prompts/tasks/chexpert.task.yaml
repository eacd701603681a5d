image: chest X-ray
kind: multilabel
classes: # the 14 observations of CheXpert and MIMIC-CXR
  - no finding
  - enlarged cardiomediastinum
  - cardiomegaly
  - lung opacity
  - lung lesion
  - edema
  - consolidation
  - pneumonia
  - atelectasis
  - pneumothorax
  - pleural effusion
  - pleural other
  - fracture
  - support devices
