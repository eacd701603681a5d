# MedCoT's Figure 7: accuracy by the number of experts, for each source of rationales.
# The quick preset suits a CPU. For the paper's own model, add "preset: paper" to each train.
data: { vqa: vqa-rad/VQA_RAD Dataset Public.json, questions: closed }
arms:
  gate: { rationale: follow-up, train: { fusion: gate } }
  initial-2: { rationale: initial, train: { experts: 2 } }
  initial-4: { rationale: initial, train: { experts: 4 } }
  initial-6: { rationale: initial, train: { experts: 6 } }
  initial-8: { rationale: initial, train: { experts: 8 } }
  initial-10: { rationale: initial, train: { experts: 10 } }
  follow-up-2: { rationale: follow-up, train: { experts: 2 } }
  follow-up-4: { rationale: follow-up, train: { experts: 4 } }
  follow-up-6: { rationale: follow-up, train: { experts: 6 } }
  follow-up-8: { rationale: follow-up, train: { experts: 8 } }
  follow-up-10: { rationale: follow-up, train: { experts: 10 } }
