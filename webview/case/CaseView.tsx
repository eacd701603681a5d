import { formatPoints } from "../../src/core/format";
import { compareReads, describeNoise, getVoteName, summarizeReads } from "../../src/core/summary";
import type { CaseState, ShownRun } from "../../src/protocol/messages";
import { RunButton, StatusBar } from "../components/StatusBar";
import { Footer, Link, VoteLabel } from "../components/common";
import { Button } from "../components/toolkit";
import { send } from "../host";
import { ArmColumn, ArmTitle } from "./ArmColumn";
import { ImageStrip } from "./ImageStrip";
import { QuestionForm } from "./QuestionForm";

/** Each further arm against the first, on the seeds that they share. */
function Differences({ record: { task, arms }, reads }: ShownRun) {
  const { target } = summarizeReads(task, reads[0]!);
  return arms.slice(1).map(({ name }, index) => {
    const { shares, flipCount, pairCount, p } = compareReads(reads[0]!, reads[index + 1]!, target);
    return (
      shares && (
        <p class="notice difference">
          <span>
            <strong>
              {name}: {formatPoints(shares.after - shares.before)}
            </strong>{" "}
            for {getVoteName(task, target)} against {arms[0]!.name}. On the same seeds, {flipCount} of {pairCount} votes
            differ. {describeNoise(p)}
          </span>
        </p>
      )
    );
  });
}

/** An arm whose run could not start. */
function FailedColumn({ name, message }: { name: string; message: string }) {
  return (
    <section class="arm" aria-label={name}>
      <ArmTitle name={name} isRemovable />
      <p class="note">{message}</p>
    </section>
  );
}

export function CaseView(state: CaseState) {
  const { title, request, pending, images, run, previous, studyCase, phase, failure } = state;
  const isQuestion = request.question !== undefined;
  const isStale = run?.imageHash !== undefined && images !== null && run.imageHash !== images.hash;
  const isUnfinished = run?.reads.flat().some(({ status }) => status !== "done");
  const failedArms = run && failure ? Object.keys(pending?.arms ?? {}).filter((name) => !(name in request.arms)) : [];
  const label = isStale
    ? "Diagnose this picture"
    : run && pending
      ? "Try again"
      : isUnfinished
        ? "Continue"
        : run
          ? "Rerun"
          : "Run";
  const renderButton = (type: "moreReads" | "newSeed" | "compareDictated" | "compare", text: string) => (
    <Button disabled={!run} onClick={() => send({ type })}>
      {text}
    </Button>
  );
  return (
    <main data-phase={phase}>
      <header>
        <div class="heading">
          <h1>{title}</h1>
          <span class="muted">
            {!isQuestion && (
              <>
                task{" "}
                <Link title="Ask another question" onClick={() => send({ type: "chooseTask" })}>
                  {(run ? request : (pending ?? request)).task ?? "not chosen"}
                </Link>{" "}
                ·{" "}
              </>
            )}
            seed {request.seed}
          </span>
          {studyCase && run && (
            <span class="muted">
              {isQuestion ? "right answer" : "label"}{" "}
              <VoteLabel task={run.record.task} vote={studyCase.target} fallback="none" /> ·{" "}
              <Link onClick={() => send({ type: "pin" })}>{studyCase.pinned.length > 0 ? "★ Unpin" : "☆ Pin"}</Link>
            </span>
          )}
        </div>
        <div class="actions" role="toolbar" aria-label="Run">
          {!isQuestion && <RunButton phase={phase} label={label} />}
          {renderButton("moreReads", "More reads")}
          {renderButton("newSeed", "New seed")}
          {!isQuestion &&
            !("dictated" in request.arms) &&
            renderButton("compareDictated", "Compare dictated vs unconstrained")}
          {renderButton("compare", "Compare…")}
        </div>
      </header>
      {isQuestion && <QuestionForm {...state} />}
      <StatusBar {...state} />
      <div class="image-layout">
        {images ? (
          <ImageStrip
            key={title}
            images={images.list}
            view={request.view}
            slabNumbers={isStale ? [] : run?.reads[0]![0]!.slabs?.numbers}
          />
        ) : (
          <div />
        )}
        {run && (
          <div class="results">
            {isStale && <p class="notice warning">The picture has changed. These reads are of the earlier one.</p>}
            {isQuestion && <h2 class="question">{run.question}</h2>}
            {Object.entries(request.fields ?? {}).map(([name, text]) => (
              <p class="field">
                <span class="muted">{name}:</span> {text}
              </p>
            ))}
            <Differences {...run} />
            <div class={`arms ${isStale ? "stale" : ""}`}>
              {run.record.arms.map(({ name }, index) => (
                <ArmColumn
                  key={`${run.question} ${name}`}
                  run={run}
                  armIndex={index}
                  previous={previous}
                  marks={studyCase?.marks}
                />
              ))}
              {failedArms.map((name) => (
                <FailedColumn key={name} name={name} message={failure!.message} />
              ))}
            </div>
          </div>
        )}
        {isQuestion && !run && (
          <p class="muted">
            Type a question and press Enter. An Initial Specialist reasons about it, a Follow-up Specialist checks that{" "}
            <Link onClick={() => send({ type: "chooseRationale" })}>rationale</Link>, and{" "}
            <Link onClick={() => send({ type: "chooseSpecialist" })}>the last stage</Link> answers, {request.samples}{" "}
            times over.
          </p>
        )}
      </div>
      <Footer />
    </main>
  );
}
