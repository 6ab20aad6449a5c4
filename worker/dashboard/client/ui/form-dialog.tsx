import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Need } from "../api/access.ts";
import { useAction } from "../hooks/use-action.ts";
import { announce } from "../shell/announcements.tsx";
import { Dialog, DialogButton } from "./dialog.tsx";
import { FieldErrors, Form, isAbout } from "./form.tsx";
import { Outcome } from "./notice.tsx";

interface Props {
  title: string;
  submit: string;
  danger?: boolean | undefined;
  wide?: boolean;
  /** A string that it gives is announced. */
  work(data: FormData): Promise<unknown>;
  /** Gets what the fields hold at first, in the form that `work` would get it. */
  onOpen?(data: FormData): void;
  onClose(): void;
  /** A field that is named as the setting that it fills shows the API's complaint about that setting. */
  children: ComponentChildren;
}

/** A dialog that does one piece of work and closes, or says why it failed. Closing it does not take the work back. */
export function FormDialog({ title, submit, danger, wide, work, onOpen, onClose, children }: Props): VNode {
  const action = useAction();
  const errors = action.error?.errors ?? [];
  const fields = useRef<HTMLDivElement>(null);
  const [isPlaced, setPlaced] = useState(false);
  useLayoutEffect(() => onOpen?.(new FormData(fields.current?.closest("form") ?? undefined)), []);
  useLayoutEffect(() => {
    const controls = [...(fields.current?.querySelectorAll<HTMLInputElement>("[name]") ?? [])];
    const blamed = errors.map((error) => controls.find(({ name }) => isAbout(error, name)));
    for (const control of blamed) control?.closest("details")?.setAttribute("open", "");
    blamed.find(Boolean)?.focus();
    setPlaced(blamed.length > 0 && blamed.every(Boolean));
  }, [action.error]);

  const finish = async (data: FormData): Promise<void> => {
    const text = await work(data);
    onClose();
    if (typeof text === "string") announce({ tone: "good", text });
  };
  return (
    <Dialog title={title} wide={wide} onClose={onClose}>
      <Form class="stack" onSubmit={(data) => action.run(() => finish(data))}>
        <div ref={fields} class="stack">
          <FieldErrors value={errors}>{children}</FieldErrors>
        </div>
        <div class="stack dialog-foot">
          {!isPlaced && <Outcome action={action} />}
          <div class="row end">
            <button type="button" onClick={onClose}>
              {action.busy ? "Close" : "Cancel"}
            </button>
            <button type="submit" class={danger ? "danger" : "primary"} aria-disabled={action.busy}>
              {submit}
            </button>
          </div>
        </div>
      </Form>
    </Dialog>
  );
}

interface ConfirmProps extends Pick<Props, "work" | "danger"> {
  verb: string;
  /** What the verb acts on, as in `watch pods`. */
  target: string;
  needs?: Need;
  /** The consequences. */
  children: ComponentChildren;
}

/** A button for what cannot be undone. It asks first. */
export function ConfirmButton({ verb, target, needs = "write", danger = true, work, children }: ConfirmProps): VNode {
  return (
    <DialogButton text={verb} label={`${verb} ${target}`} class="quiet" needs={needs}>
      {(close) => (
        <FormDialog title={`${verb} ${target}?`} submit={verb} danger={danger} work={work} onClose={close}>
          {children}
        </FormDialog>
      )}
    </DialogButton>
  );
}
