# Figure 3b of Byun et al.: five second-stage models on the same descriptions.
# second-read study paper-figure-3b.study.yaml --download --out figure-3b
# figure-3b/figure-3b.pdf then has one panel for each set.
sets:
  - { name: PneumoniaMNIST, data: { medmnist: pneumoniamnist, size: 224, split: test }, task: pneumonia }
  - { name: PathMNIST, data: { medmnist: pathmnist, size: 224, split: test }, task: colorectal-cancer }
  - { name: RetinaMNIST, data: { medmnist: retinamnist, size: 224, split: test }, task: diabetic-retinopathy }
samples: 16
# Ollama 0.30 and later cannot load this model. Use an earlier Ollama, or choose another with --model.
model: "llama3.2-vision:11b"
arms:
  llama-11b: { describe: describe.paper, diagnose: diagnose.paper }
  llama-1b: { describe: describe.paper, diagnose: diagnose.paper, diagnoseModel: "llama3.2:1b" }
  llama-3b: { describe: describe.paper, diagnose: diagnose.paper, diagnoseModel: "llama3.2:3b" }
  llama-8b: { describe: describe.paper, diagnose: diagnose.paper, diagnoseModel: "llama3.1:8b" }
  # Not in Ollama's library. Import m42-health/Llama3-Med42-8B under this name with "ollama create".
  med42-8b: { describe: describe.paper, diagnose: diagnose.paper, diagnoseModel: "med42-v2:8b" }
