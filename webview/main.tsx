import "../media/figures.css";
import "../media/findings.css";
import "../media/panel.css";
import "../media/steps.css";
import { options, render } from "preact";
import { sanitizeLines } from "../src/figures/format";
import type { CaseState, StudyState, ToWebview } from "../src/protocol/messages";
import { CaseView } from "./case/CaseView";
import { listen, send } from "./host";
import { StudyView } from "./study/StudyView";

// A change of direction in a name would turn the figures after it around, so no text is drawn with one.
options.vnode = (node: { props: unknown }) => {
  // Preact holds a text as a node whose props are the string.
  if (typeof node.props === "string") node.props = sanitizeLines(node.props);
};

/** A view is of one kind for all its life. */
let view: { kind: "case"; state: CaseState } | { kind: "study"; state: StudyState } | undefined;

/** Returns whether there is something new to draw. */
function applyMessage(message: ToWebview): boolean {
  // The host answers "ready" with the whole state. Changes that it sent before that are already part of it.
  if (message.type === "state" && (view || message.isWhole))
    view = { kind: message.kind, state: { ...view?.state, ...message.state } } as typeof view;
  else if (message.type === "reads" && view?.kind === "case" && view.state.run) {
    const reads = view.state.run.reads.map((armReads) => [...armReads]);
    for (const { armIndex, read } of message.reads) reads[armIndex]![read.index] = read;
    view.state.run = { ...view.state.run, reads };
  } else return false;
  return true;
}

listen(
  (message) =>
    applyMessage(message) &&
    render(view!.kind === "case" ? <CaseView {...view!.state} /> : <StudyView {...view!.state} />, document.body),
);
send({ type: "ready" });
