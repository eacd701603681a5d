"""Runs the gepa package on the scripted task. The objective and the proposer are requests to the parent process."""

import json
import sys

import gepa
from gepa.core.adapter import EvaluationBatch

OUTPUT = sys.stdout
sys.stdout = sys.stderr


def send_request(**message):
    print(json.dumps(message), file=OUTPUT, flush=True)
    return json.loads(sys.stdin.readline())


class ScriptedAdapter:
    def evaluate(self, batch, candidate, capture_traces=False):
        scores = send_request(method="evaluate", prompt=candidate["prompt"], caseIndices=batch)
        return EvaluationBatch(outputs=scores, scores=scores, trajectories=list(batch) if capture_traces else None)

    def make_reflective_dataset(self, candidate, eval_batch, components_to_update):
        pairs = zip(eval_batch.trajectories, eval_batch.scores)
        return {"prompt": [{"caseIndex": index, "score": score} for index, score in pairs]}

    def propose_new_texts(self, candidate, reflective_dataset, components_to_update):
        errors = [record["caseIndex"] for record in reflective_dataset["prompt"] if record["score"] < 1]
        return {"prompt": send_request(method="propose", prompt=candidate["prompt"], caseIndices=errors)}


class BestReporter:
    def on_valset_evaluated(self, event):
        if event["is_best_program"]:
            send_request(method="reportBest", prompt=event["candidate"]["prompt"])


class NullLogger:
    def log(self, message):
        pass


while run := send_request(method="startRun"):
    gepa.optimize(
        seed_candidate={"prompt": run["prompt"]},
        trainset=run["trainset"],
        valset=run["valset"],
        adapter=ScriptedAdapter(),
        cache_evaluation=True,
        stop_callbacks=lambda state: send_request(method="shouldStop"),
        callbacks=[BestReporter()],
        logger=NullLogger(),
        seed=run["seed"],
        **run["options"],
    )
