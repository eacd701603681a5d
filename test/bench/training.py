"""The peer of training.ts. It reads a job as a line of JSON, then times one step for each further line."""
import json
import sys
import time

import torch

job = json.loads(input())
sys.path.insert(0, job["reference"])
from model import Specialist

torch.set_num_threads(job["threads"])
model = Specialist(job["directory"], job["recipe"], 256)
images = 0.1 * torch.randn(len(job["texts"]), 100, 256)
kept = model.encode(job["texts"]) if job["recipe"]["trains"] == "fusion" else None
print(torch.__version__, flush=True)
for _ in sys.stdin:
    start = time.perf_counter()
    model.backward(kept or model.encode(job["texts"]), images, job["targets"])
    model.update()
    print(1000 * (time.perf_counter() - start), flush=True)
