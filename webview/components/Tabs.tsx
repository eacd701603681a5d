interface TabsProps {
  label: string;
  names: string[];
  selectedIndex: number;
  onSelect: (index: number) => void;
}

export function Tabs({ label, names, selectedIndex, onSelect }: TabsProps) {
  const onKeyDown = ({ key, currentTarget }: KeyboardEvent) => {
    const step = { ArrowRight: 1, ArrowLeft: names.length - 1 }[key];
    if (step === undefined) return;
    const next = (selectedIndex + step) % names.length;
    onSelect(next);
    ((currentTarget as HTMLElement).children[next] as HTMLElement).focus();
  };
  return (
    <div class="tabs" role="tablist" aria-label={label} onKeyDown={onKeyDown}>
      {names.map((name, index) => (
        <button
          type="button"
          role="tab"
          aria-selected={index === selectedIndex}
          tabIndex={index === selectedIndex ? 0 : -1}
          onClick={() => onSelect(index)}
        >
          {name}
        </button>
      ))}
    </div>
  );
}
