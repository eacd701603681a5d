"""Made the JSON files beside it, with PyTorch 2.13, Transformers 5.17, timm and Pillow. Tests only read those.

python make.py FLAN_T5_FOLDER DETR_FOLDER TINY_T5_FOLDER OUTPUT_FOLDER

The tiny T5 is the one that test/support/specialist.ts writes.
"""
import json
import math
import sys
from pathlib import Path

import torch
from model import Specialist, pad
from PIL import Image
from tokenizers import Tokenizer
from transformers import DetrImageProcessorPil, DetrModel, T5ForConditionalGeneration

flan, detr, tiny, output = sys.argv[1:]


def wave(seed, *dims):
    """Numbers that the tests can make too."""
    index = torch.arange(math.prod(dims), dtype=torch.int64)
    return (((index + seed) ** 2 % 1009 * 31 + index * 17) % 1013 / 506.5 - 1).float().view(dims)


def format_numbers(numbers):
    return " ".join(f"{number:.7g}" for number in numbers)


def sample(tensor, count):
    flat = tensor.detach().flatten()
    return format_numbers(flat[torch.arange(count) * 1000003 % len(flat)].tolist())


def digest(tensors):
    """Each tensor's length, and its product with a wave, so that every element counts."""
    pairs = [(t.double().norm(), (t.double() * wave(1, *t.shape)).sum()) for _, t in sorted(tensors.items())]
    return {"lengths": format_numbers(p[0].item() for p in pairs), "products": format_numbers(p[1].item() for p in pairs)}


def steps(directory, config, texts, targets, image_dims):
    config = {"fusion": "experts", "experts": 4, "topK": 2, "relu": False, "weightDecay": 0.1, **config}
    model = Specialist(directory, config, image_dims[1])
    for name, weight in model.fusion.named_parameters("fusion"):
        weight.data = wave(sum(name.encode()), *weight.shape) / math.sqrt(weight.shape[-1])
    images = torch.stack([wave(index, *image_dims) for index in range(len(texts))])
    before = {name: weight.detach().clone() for name, weight in model.trained.items()}
    result = {"config": config, "texts": [format_numbers(t) for t in texts], "targets": [format_numbers(t) for t in targets]}
    result["loss"] = model.backward(model.encode(texts), images, targets)
    result["gradients"] = digest({name: weight.grad for name, weight in model.trained.items()})
    model.update()
    model.backward(model.encode(texts), images, targets)
    model.update()
    result["changes"] = digest({name: weight.detach() - before[name] for name, weight in model.trained.items()})
    return result


def save(name, value):
    Path(output, name).write_text(json.dumps(value, ensure_ascii=False))


tokenizer = Tokenizer.from_file(f"{flan}/tokenizer.json")
prompts = [
    "Question: Is there a pneumothorax? Options: - yes - no Answer:",
    "Question: Describe the lungs. Rationale: " + "The left lower lobe is dense, and the heart is large. " * 14 + "Answer:",
    "Question: Translate to German: The heart is not enlarged. Answer:",
]
answers = ["no", "a dense left lower lobe, with a large heart and no effusion on either side of the chest", "Das Herz"]
texts, targets = ([tokenizer.encode(text).ids for text in group] for group in (prompts, answers))
spellings = ["T2-weighted MRI, 3.5 cm × 2 cm", "naïve  café\nﬁbrosis\t½", "5 µm {x} ~ 肺炎 🙂 end", "X-RAY (PA/lateral)?"]
with torch.no_grad():
    t5 = T5ForConditionalGeneration.from_pretrained(flan).eval()
    labels = pad(targets, -100)
    logits = t5(pad(texts, 0), pad(texts, 0) > 0, labels=labels).logits[labels >= 0]
    greedy = [t5.generate(torch.tensor([ids]), max_new_tokens=128)[0].tolist() for ids in texts]
    processor = DetrImageProcessorPil.from_pretrained(detr, size={"shortest_edge": 224, "longest_edge": 1333})
    network = DetrModel.from_pretrained(detr).eval()
    chest = Image.open(Path(__file__).parents[3] / "media/sample-chest.png").convert("RGB")
    images = []
    for width, height, tint in [(512, 512, False), (500, 301, True), (97, 150, False), (512, 60, False)]:
        image = chest.crop((0, 0, width, height))
        if tint:
            image = Image.merge("RGB", [band.point(lambda v, c=c: v >> c) for c, band in enumerate(image.split())])
        features = network(**processor(image, return_tensors="pt")).last_hidden_state
        images.append({"width": width, "height": height, "tint": tint, "features": sample(features, 400)})

save("real.json", {
    "tokens": [{"text": text, "ids": format_numbers(tokenizer.encode(text).ids)} for text in prompts + answers + spellings],
    "logits": sample(logits, 600),
    "greedy": [tokenizer.decode(ids) for ids in greedy],
    "images": images,
    "steps": [steps(flan, {"trains": t, "learningRate": 1e-4}, texts, targets, (100, 256)) for t in ("fusion", "all")],
})

texts = [[3 + (7 * i + n) % 40 for i in range(n)] + [1] for n in (25, 4, 11)]
targets = [[3, 1], [20, 21, 20, 35, 9, 8, 50, 1], [4, 4, 1]]
configs = [{"trains": t, "fusion": f} for t in ("fusion", "all") for f in ("experts", "gate")]
configs += [{"trains": "all", "relu": True, "topK": 3}, {"trains": "fusion", "experts": 40}]
save("tiny.json", [steps(tiny, {"learningRate": 1e-3, **config}, texts, targets, (5, 16)) for config in configs])
