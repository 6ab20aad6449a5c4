import type { VNode } from "preact";
import { useState } from "preact/hooks";

export function CopyButton({ text, what }: { text: string; what: string }): VNode | null {
  const [outcome, setOutcome] = useState<string>();
  // There is no clipboard on a page that came over plain HTTP from another machine.
  if (!navigator.clipboard) return null;
  const copy = (): void =>
    void navigator.clipboard.writeText(text).then(
      () => setOutcome("Copied"),
      () => setOutcome("The browser refused"),
    );
  return (
    <button type="button" onClick={copy}>
      <span aria-live="polite">{outcome ?? `Copy ${what}`}</span>
    </button>
  );
}
