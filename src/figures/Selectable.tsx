import type { ComponentChildren } from "preact";
import { sanitizeText } from "./format";

interface SelectableProps {
  label: string;
  bounds: { x: number; y: number; width: number; height: number };
  onSelect: (() => void) | undefined;
  children: ComponentChildren;
}

/** A part of a plot that is a button for mouse and keyboard if it has `onSelect`, and a plain group otherwise. */
export function Selectable({ label, bounds, onSelect, children }: SelectableProps) {
  if (!onSelect) return <g>{children}</g>;
  const handleKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    onSelect();
  };
  return (
    <g
      class="sr-selectable"
      role="button"
      tabindex={0}
      aria-label={sanitizeText(label)}
      onClick={() => onSelect()}
      onKeyDown={handleKeyDown}
    >
      <rect class="sr-target" fill="transparent" {...bounds} />
      {children}
    </g>
  );
}
