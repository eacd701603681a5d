image: chest X-ray
kind: multilabel
classes: # the 14 findings that every release of VinDr-CXR has
  - aortic enlargement
  - atelectasis
  - calcification
  - cardiomegaly
  - consolidation
  - interstitial lung disease
  - infiltration
  - lung opacity
  - nodule or mass
  - other lesion
  - pleural effusion
  - pleural thickening
  - pneumothorax
  - pulmonary fibrosis
