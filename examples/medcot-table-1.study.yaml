# MedCoT's Table 1: the Follow-up Specialist on or off, by sparse experts or a plain gate.
# The quick preset suits a CPU. For the paper's own model, add "preset: paper" to each train.
data: { vqa: vqa-rad/VQA_RAD Dataset Public.json, questions: closed }
arms:
  neither: { rationale: initial, train: { fusion: gate } }
  follow-up: { rationale: follow-up, train: { fusion: gate } }
  experts: { rationale: initial, train: { fusion: experts } }
  both: { rationale: follow-up, train: { fusion: experts } }
