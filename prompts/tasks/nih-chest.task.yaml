image: chest X-ray
kind: multilabel
classes: # the 14 findings of NIH ChestX-ray14 and ChestMNIST
  - atelectasis
  - cardiomegaly
  - pleural effusion
  - infiltration
  - mass
  - nodule
  - pneumonia
  - pneumothorax
  - consolidation
  - edema
  - emphysema
  - fibrosis
  - pleural thickening
  - hernia
