# What the rationales give without any training: the Ollama model gives every answer.
data: { vqa: vqa-rad/VQA_RAD Dataset Public.json }
arms:
  alone: { rationale: none }
  initial: { rationale: initial }
  follow-up: { rationale: follow-up }
