import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useParams } from "../shell/route.ts";
import { Button, type ButtonProps } from "./button.tsx";

interface Props {
  title: string;
  wide?: boolean | undefined;
  onClose(): void;
  children: ComponentChildren;
}

/** What had the focus before the first of the open dialogs. One dialog may give way to another. */
let opener: Element | undefined;

/** A modal that is open for as long as it is rendered. The browser keeps the focus inside, and Escape closes it. */
export function Dialog({ title, wide, onClose, children }: Props): VNode {
  const ref = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const dialog = ref.current;
    if (document.activeElement?.closest("main") && !document.activeElement.closest("dialog"))
      opener = document.activeElement;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>("[data-focus], input:not([readonly])")?.focus();
    return () => {
      dialog?.close();
      if (document.querySelector("dialog[open]")) return;
      // The button may have gone with what it deleted.
      const home = opener?.isConnected ? opener : document.querySelector("main");
      if (home instanceof HTMLElement) home.focus({ preventScroll: true });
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

interface OpenerProps extends Pick<ButtonProps, "needs" | "label" | "class"> {
  text: string;
  children(close: () => void): VNode;
}

/** A button with the form that it opens. A form is no part of the address, and closes when that changes. */
export function DialogButton({ text, children, ...button }: OpenerProps): VNode {
  const [opened, setOpened] = useState<object>();
  useLayoutEffect(() => setOpened(undefined), [useParams()]);
  // Slow work of a form that was closed must not close the next one.
  const close = (): void => setOpened((current) => (current === opened ? undefined : current));
  return (
    <>
      <Button {...button} onClick={() => setOpened({})}>
        {text}
      </Button>
      {opened && children(close)}
    </>
  );
}
