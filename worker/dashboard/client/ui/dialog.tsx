import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { Button } from "./button.tsx";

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
        <Button kind="quiet" label="Close" onClick={onClose}>
          ✕
        </Button>
      </div>
      <div class="stack dialog-body">{children}</div>
    </dialog>
  );
}
