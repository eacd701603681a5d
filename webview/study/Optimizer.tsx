import { useState } from "preact/hooks";
import { describeCandidateStatus, getCandidateName, type Optimization } from "../../src/core/optimization";
import { TextDiff } from "../components/ArmDiff";
import { Link } from "../components/common";
import { Button } from "../components/toolkit";
import { send } from "../host";

/** An optimization as it runs: the best prompt so far and every candidate, and at the end the conclusion. */
export function Optimizer({ arm, stage, promptName, metric, candidates, bestIndex, result }: Optimization) {
  const [chosenIndex, setChosenIndex] = useState<number>();
  const index = chosenIndex !== undefined && chosenIndex < candidates.length ? chosenIndex : bestIndex;
  const bestTitle = result ? "The best candidate" : "The best so far";
  return (
    <section class="optimizer" aria-label="Optimizer">
      <h2>
        Improving {promptName}.prompt{" "}
        <span class="muted">
          · {arm}, stage {stage}
        </span>
      </h2>
      {result && (
        <div class={`notice ${result.isImproved ? "" : "warning"}`} role="status">
          <p>{result.summary}</p>
          {result.isImproved && (
            <Button primary onClick={() => send({ type: "acceptPrompt" })}>
              Save as a new prompt…
            </Button>
          )}
        </div>
      )}
      <h3>
        {index === bestIndex && `${bestTitle}: `}
        {getCandidateName(index)}
      </h3>
      {index === 0 ? (
        <pre class="diff">{candidates[0]!.prompt}</pre>
      ) : (
        <TextDiff before={candidates[0]!.prompt} after={candidates[index]!.prompt} />
      )}
      <div class="sr-scroll" role="region" aria-label="Candidates" tabIndex={0}>
        <table class="sr-table">
          <thead>
            <tr>
              {["Prompt", "Edit of", `Selection ${metric}`, "Cases", "Outcome"].map((name) => (
                <th scope="col">{name}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {candidates.map((candidate, rowIndex) => (
              <tr class="sr-first">
                <th scope="row">
                  <Link onClick={() => setChosenIndex(rowIndex === bestIndex ? undefined : rowIndex)}>
                    {getCandidateName(rowIndex)}
                  </Link>
                </th>
                <td>{candidate.parentIndex === null ? "" : getCandidateName(candidate.parentIndex)}</td>
                <td>{candidate.value?.toFixed(3) ?? "–"}</td>
                <td>{candidate.caseCount || "–"}</td>
                <td>{describeCandidateStatus(candidate)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <p class="muted">
        The selection cases chose among these, so their figures are biased upward. The gain is measured once, on other
        tuning cases. No held-out case is used, and every candidate counts among the versions tried.
      </p>
    </section>
  );
}
