# Table 1 and Figure 2 of Byun et al., "Test-Time-Scaling for Zero-Shot Diagnosis with Visual-Language Reasoning".
# second-read study paper-table-1.study.yaml --download --out table-1
# table-1/report.html then has the paper's layout, and "pdflatex report.tex" in that directory typesets it.
sets:
  - { name: PneumoniaMNIST, data: { medmnist: pneumoniamnist, size: 224, split: test }, task: pneumonia }
  - { name: PathMNIST, data: { medmnist: pathmnist, size: 224, split: test }, task: colorectal-cancer }
  - { name: RetinaMNIST, data: { medmnist: retinamnist, size: 224, split: test }, task: diabetic-retinopathy }
samples: 16
# Ollama 0.30 and later cannot load this model. Use an earlier Ollama, or choose another with --model.
model: "llama3.2-vision:11b"
arms:
  zero-shot: { method: zero-shot, prompt: zero-shot.paper }
  chain-of-thought: { method: chain-of-thought, prompt: chain-of-thought.paper }
  describe-then-diagnose: { describe: describe.paper, diagnose: diagnose.paper }
