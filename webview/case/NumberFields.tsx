import { useLayoutEffect, useRef, useState } from "preact/hooks";

interface NumberFieldsProps<T> {
  label: string;
  /** The value that the image on screen was rendered with. */
  value: T;
  /** The hash of that image. */
  imageHash: string;
  /** Returns an error message, or undefined if the fields are valid together. */
  validate: (value: T) => string | undefined;
  onChange: (value: T) => void;
}

/** One number field for each key of `value`: the keyboard's way to what a drag does. They are validated together. */
export function NumberFields<T extends Record<string, number>>(props: NumberFieldsProps<T>) {
  const { label, value, imageHash, validate, onChange } = props;
  const container = useRef<HTMLDivElement>(null);
  /** Values that were sent and not yet rendered. Their arrival must not overwrite a field that is being edited. */
  const pendingValues = useRef<string[]>([]);
  const [error, setError] = useState<string>();
  const serializedValue = JSON.stringify(value);
  const getInputs = () => [...container.current!.querySelectorAll("input")];

  useLayoutEffect(() => {
    const pendingIndex = pendingValues.current.indexOf(serializedValue);
    pendingValues.current = pendingIndex < 0 ? [] : pendingValues.current.slice(pendingIndex + 1);
    if (pendingIndex >= 0) return;
    for (const input of getInputs()) input.valueAsNumber = Number(value[input.name]!.toPrecision(6));
    setError(undefined);
  }, [serializedValue, imageHash]);

  const submitFields = () => {
    const typedValue = Object.fromEntries(getInputs().map((input) => [input.name, input.valueAsNumber])) as T;
    const message = validate(typedValue);
    setError(message);
    const serialized = JSON.stringify(typedValue);
    if (message || serialized === (pendingValues.current.at(-1) ?? serializedValue)) return;
    pendingValues.current.push(serialized);
    onChange(typedValue);
  };

  return (
    <>
      <div class="numbers" ref={container}>
        {Object.keys(value).map((name) => (
          <label key={name}>
            <span class="muted">{name}</span>
            <input
              name={name}
              type="number"
              step="any"
              aria-label={`${label} ${name}`}
              aria-invalid={error !== undefined}
              onChange={submitFields}
            />
          </label>
        ))}
      </div>
      {error && (
        <div class="notice warning" role="alert">
          {label} not applied: {error}
        </div>
      )}
    </>
  );
}
