import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { formatCount } from "../../src/core/format";
import type { CaseRow, StudyAnalysis } from "../../src/core/results";
import type { RunRecord } from "../../src/core/run";
import { type CaseSelection, selectCases } from "../../src/figures/case-selection";
import { FigureList } from "../../src/figures/Figure";
import { createFlowFigure } from "../../src/figures/flow";
import { present } from "../../src/figures/presentation";
import { arrangeFigures, type Section } from "../../src/figures/sections";
import { Link } from "../components/common";
import { send } from "../host";
import { CaseList } from "./CaseList";

interface ResultsProps {
  record: RunRecord;
  analysis: StudyAnalysis;
  rows: CaseRow[];
  pinned: string[];
}

/** A section is rendered only while it is open, so a closed one costs nothing during a run. */
function CollapsedSection({ title, figures }: Section) {
  const [isOpen, setOpen] = useState(false);
  const isSelectable = figures.some(({ id }) => /^(confusion|subgroups)-\d/.test(id));
  return (
    <details class="results-section" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>{title}</summary>
      {isOpen && isSelectable && <p class="muted">Click a cell or a group in a plot to list its cases.</p>}
      {isOpen && <FigureList figures={figures} />}
    </details>
  );
}

function SelectedCases(props: Omit<ResultsProps, "analysis"> & { description: string; onClose: () => void }) {
  const { description, onClose, ...list } = props;
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus(), []);
  return (
    <section class="selected-cases" aria-label="Selected cases">
      <Link onClick={onClose}>← Back to the results</Link>
      <h2 ref={heading} tabIndex={-1}>
        {description} ({formatCount(list.rows.length, "case")})
      </h2>
      <CaseList {...list} />
    </section>
  );
}

export function Results({ record, analysis, rows, pinned }: ResultsProps) {
  const [selection, setSelection] = useState<CaseSelection>();
  /** The cell or group that was clicked, which gets the focus back. */
  const trigger = useRef<Element | null>(null);
  useEffect(() => {
    if (!selection) (trigger.current as SVGElement | null)?.focus();
  }, [selection]);
  const figures = useMemo(() => {
    const { notes, getFigures } = present(analysis);
    const onSelect = (selected: CaseSelection) => {
      trigger.current = document.activeElement;
      setSelection(selected);
    };
    const { headline, sections } = arrangeFigures([...getFigures(onSelect), createFlowFigure(record, analysis)]);
    return (
      <>
        {notes.length > 0 && (
          <ul class="sr-notes">
            {notes.map((note) => (
              <li>{note}</li>
            ))}
          </ul>
        )}
        <div class="results-headline">
          <FigureList figures={headline} />
        </div>
        {sections.map((section) => (
          <CollapsedSection key={section.title} {...section} />
        ))}
        <p class="results-footer muted">
          A report has all of this, with a methods text and a reporting checklist.{" "}
          <Link onClick={() => send({ type: "exportAnonymized" })}>Write one without paths or patient ids</Link>
        </p>
      </>
    );
  }, [analysis]);
  const selected = useMemo(() => selection && selectCases(analysis, rows, selection), [selection, analysis, rows]);
  return (
    <>
      {selected && (
        <SelectedCases {...selected} record={record} pinned={pinned} onClose={() => setSelection(undefined)} />
      )}
      <div hidden={selected !== undefined}>{figures}</div>
    </>
  );
}
