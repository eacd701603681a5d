# MedCoT's search over k, the number of experts that each token uses.
# The quick preset suits a CPU. For the paper's own model, add "preset: paper" to each train.
data: { vqa: vqa-rad/VQA_RAD Dataset Public.json, questions: closed }
arms:
  k1: { train: { experts: 6, topK: 1 } }
  k2: { train: { experts: 6, topK: 2 } }
  k3: { train: { experts: 6, topK: 3 } }
  k4: { train: { experts: 6, topK: 4 } }
  k6: { train: { experts: 6, topK: 6 } }
