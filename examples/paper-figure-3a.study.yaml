# Figure 3a of Byun et al.: a first stage that is told what to look for, against one that is not.
# second-read study paper-figure-3a.study.yaml --download --out figure-3a
# figure-3a/figure-3a.pdf then has one panel for each set.
sets:
  - { name: PneumoniaMNIST, data: { medmnist: pneumoniamnist, size: 224, split: test }, task: pneumonia }
  - { name: PathMNIST, data: { medmnist: pathmnist, size: 224, split: test }, task: colorectal-cancer }
  - { name: RetinaMNIST, data: { medmnist: retinamnist, size: 224, split: test }, task: diabetic-retinopathy }
samples: 16
# Ollama 0.30 and later cannot load this model. Use an earlier Ollama, or choose another with --model.
model: "llama3.2-vision:11b"
arms:
  unconstrained: { describe: describe.paper, diagnose: diagnose.paper }
  dictated: { describe: describe.paper-dictated, diagnose: diagnose.paper }
