import type { VNode } from "preact";
import { useState } from "preact/hooks";

/** `navigator.clipboard` is missing on a page that came over plain HTTP from another machine. This works there too. */
function copy(text: string): boolean {
  const fill = (event: ClipboardEvent): void => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  addEventListener("copy", fill);
  const isCopied = document.execCommand("copy");
  removeEventListener("copy", fill);
  return isCopied;
}

export function CopyButton({ text, what }: { text: string; what: string }): VNode {
  const [last, setLast] = useState<{ text: string; isCopied: boolean }>();
  const outcome = last?.text === text && (last.isCopied ? "Copied" : "The browser refused");
  return (
    <button type="button" onClick={() => setLast({ text, isCopied: copy(text) })}>
      <span aria-live="polite">{outcome || `Copy ${what}`}</span>
    </button>
  );
}
