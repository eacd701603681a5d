# MedCoT's Figure 6: accuracy by organ with and without experts, and the experts' weights by organ.
# The quick preset suits a CPU. For the paper's own model, add "preset: paper" to each train.
data: { vqa: vqa-rad/VQA_RAD Dataset Public.json, questions: closed }
arms:
  gate: { train: { fusion: gate } }
  experts: { train: { fusion: experts } }
