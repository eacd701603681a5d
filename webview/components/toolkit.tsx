// The only file that knows the UI toolkit, which is no longer maintained and may have to be replaced.
import { provideVSCodeDesignSystem, vsCodeButton, vsCodeTextField } from "@vscode/webview-ui-toolkit";
import { h, type ComponentChildren } from "preact";

provideVSCodeDesignSystem().register(vsCodeButton(), vsCodeTextField());

interface ButtonProps {
  primary?: boolean;
  disabled?: boolean;
  title?: string;
  onClick: (event: MouseEvent) => void;
  children: ComponentChildren;
}

export function Button({ primary, disabled = false, children, ...rest }: ButtonProps) {
  return h("vscode-button", { appearance: primary ? "primary" : "secondary", disabled, ...rest }, children);
}

interface TextFieldProps {
  label: string;
  value: string;
  placeholder?: string;
  /** Called on Enter, and on leaving the field after a change. */
  onCommit: (value: string) => void;
}

export function TextField({ label, onCommit, ...rest }: TextFieldProps) {
  const onChange = ({ target }: Event) => onCommit((target as HTMLInputElement).value);
  return h("vscode-text-field", { "aria-label": label, onChange, ...rest });
}
