import { useEffect, useState } from "preact/hooks";
import { FigureList } from "../../src/figures/Figure";
import { createTrainingFigures } from "../../src/figures/presentation";
import type { StudyState } from "../../src/protocol/messages";
import { getRunAction } from "../../src/protocol/run-action";
import { RunButton, StatusBar } from "../components/StatusBar";
import { Tabs } from "../components/Tabs";
import { Footer, Link } from "../components/common";
import { Button } from "../components/toolkit";
import { send } from "../host";
import { CaseList } from "./CaseList";
import { Optimizer } from "./Optimizer";
import { ReadSearch } from "./ReadSearch";
import { Results } from "./Results";
import { Versions } from "./Versions";

const HELD_OUT_NOTE = "Each scoring of the held-out part is counted in the report. Do it when the prompts are final.";

function Header({ title, record, phase, isHeldOut, isTrainingOnly, analysis }: StudyState) {
  const prompts = new Set(record?.arms.flatMap(({ stages }) => stages.map(({ prompt }) => prompt)));
  const isRace = record?.isRace ?? false;
  const isBusy = phase === "running" || phase === "preparing";
  return (
    <header>
      <div class="heading">
        <h1>
          <Link title="Open the file" onClick={() => send({ type: "openStudyFile" })}>
            {title}
          </Link>
        </h1>
        {[...prompts].map((name) => (
          <Link title="Edit this prompt" onClick={() => send({ type: "openFile", kind: "prompt", name })}>
            {name}.prompt
          </Link>
        ))}
      </div>
      <div class="actions" role="toolbar" aria-label="Run">
        <RunButton phase={phase} label={getRunAction({ phase, isHeldOut }).label} />
        {!isTrainingOnly && !isHeldOut && (record?.arms.length ?? 0) > 1 && (
          <Button
            disabled={isBusy}
            title={
              isRace
                ? "Evaluate the dropped arms on the rest of the cases"
                : "Run the arms on growing sets of cases, and drop those that are clearly behind"
            }
            onClick={() => send({ type: "race", isRace: !isRace })}
          >
            {isRace ? "Run without racing" : "Race the arms"}
          </Button>
        )}
        {!isTrainingOnly && (
          <Button disabled={isBusy} onClick={() => send({ type: "improvePrompt" })}>
            Improve this prompt…
          </Button>
        )}
        {!isTrainingOnly && (
          <Button disabled={!analysis} onClick={() => send({ type: "export" })}>
            Export
          </Button>
        )}
      </div>
    </header>
  );
}

export function StudyView(state: StudyState) {
  const { phase, preview, sets, set, record, summary, analysis, trainings, isTrainingOnly, optimization } = state;
  const views = {
    ...(record &&
      analysis && {
        Results: () => (
          <Results record={record} analysis={analysis} rows={state.rows} pinned={state.annotations.pinned} />
        ),
        Cases: () => <CaseList record={record} rows={state.rows} pinned={state.annotations.pinned} />,
        ...(record.arms.length > 0 && {
          Reads: () => <ReadSearch {...state} record={record} />,
          "Prompt versions": () => <Versions {...state} record={record} />,
        }),
      }),
    ...(optimization && { Optimizer: () => <Optimizer {...optimization} /> }),
    ...(trainings.length > 0 && { Training: () => <FigureList figures={createTrainingFigures(trainings)} /> }),
  };
  const names = Object.keys(views) as (keyof typeof views)[];
  const [chosenName, setName] = useState<string>();
  useEffect(() => void (optimization && setName("Optimizer")), [optimization === null]);
  const name = names.find((each) => each === chosenName) ?? names[0];
  const lines = getRunAction(state).kind === "scoreHeldOut" ? [...preview, HELD_OUT_NOTE] : preview;
  return (
    <main data-phase={phase}>
      <Header {...state} />
      <StatusBar {...state} />
      {(phase === "ready" || !name) && lines.length > 0 && (
        <div class="notice preview">
          {lines.map((line) => (
            <p>{line}</p>
          ))}
        </div>
      )}
      {isTrainingOnly && phase === "done" && (
        <p class="notice">
          {trainings.length > 1
            ? 'Pick a specialist in "Ask about image", or name it in an arm with "specialist:".'
            : 'This specialist now answers in "Ask about image". In a study, name it with "specialist:".'}
        </p>
      )}
      {sets.length > 1 && (
        <Tabs label="Sets" names={sets} selectedIndex={set} onSelect={(set) => send({ type: "showSet", set })} />
      )}
      {analysis && <p class="summary">{summary}</p>}
      {names.length > 1 && (
        <Tabs
          label="Views"
          names={names}
          selectedIndex={names.indexOf(name!)}
          onSelect={(index) => setName(names[index])}
        />
      )}
      {name && (
        <div role="tabpanel" aria-label={name} key={record?.id}>
          {views[name]!()}
        </div>
      )}
      <Footer />
    </main>
  );
}
