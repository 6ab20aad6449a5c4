import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";

interface Props {
  title: string;
  wide?: boolean;
  onClose(): void;
  children: ComponentChildren;
}

/** A modal that is open for as long as it is rendered. The browser keeps the focus inside, and Escape closes it. */
export function Dialog({ title, wide, onClose, children }: Props): VNode {
  const ref = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>("input")?.focus();
    return () => {
      // Closing hands the focus back to the button that opened it, but that may have gone with what it deleted.
      dialog?.close();
      if (!document.activeElement?.closest("main") || dialog?.contains(document.activeElement)) {
        document.querySelector("main")?.focus({ preventScroll: true });
      }
    };
  }, []);
  return (
    <dialog ref={ref} class={wide ? "wide" : ""} aria-labelledby={id} onCancel={onClose}>
      <div class="row dialog-head">
        <h2 id={id} class="grow">
          {title}
        </h2>
        <button type="button" class="quiet" aria-label="Close" onClick={onClose}>
          ✕
        </button>
      </div>
      <div class="stack dialog-body">{children}</div>
    </dialog>
  );
}

interface OpenerProps {
  text: string;
  label?: string;
  class?: "primary" | "quiet";
  children(close: () => void): VNode;
}

/** A button with the dialog that it opens. The dialog is made anew each time, so it starts with fresh data. */
export function DialogButton({ text, label, class: kind, children }: OpenerProps): VNode {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" class={kind} aria-label={label} onClick={() => setOpen(true)}>
        {text}
      </button>
      {open && children(() => setOpen(false))}
    </>
  );
}
