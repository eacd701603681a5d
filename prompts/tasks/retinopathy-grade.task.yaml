image: retinal fundus photograph
kind: ordinal
classes: # grades 0 to 4
  - no diabetic retinopathy
  - mild diabetic retinopathy
  - moderate diabetic retinopathy
  - severe diabetic retinopathy
  - proliferative diabetic retinopathy
positive: # the referable grades
  - moderate diabetic retinopathy
  - severe diabetic retinopathy
  - proliferative diabetic retinopathy
words: [retinopathy, diabetic, diabetes, microaneurysm, exudate, neovascularization]
