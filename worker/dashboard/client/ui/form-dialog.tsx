import type { ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";
import { useAction } from "../hooks/use-action.ts";
import { Dialog, DialogButton } from "./dialog.tsx";
import { FieldErrors, Form, type Values } from "./form.tsx";
import { Outcome } from "./notice.tsx";

interface Props {
  title: string;
  submit: string;
  danger?: boolean;
  work(values: Values): Promise<unknown>;
  onClose(): void;
  /** A field that is named as the setting that it fills shows the API's complaint about that setting. */
  children: ComponentChildren;
}

/** A dialog that does one piece of work, and says why if that fails. */
export function FormDialog({ title, submit, danger, work, onClose, children }: Props): VNode {
  const action = useAction();
  useEffect(() => {
    if (!action.fieldErrors) return;
    document.querySelector<HTMLElement>("input[aria-invalid=true], [aria-invalid=true] input")?.focus();
  }, [action.fieldErrors]);

  return (
    <Dialog title={title} onClose={onClose}>
      <Form class="stack" onSubmit={(values) => action.run(() => work(values))}>
        <FieldErrors value={action.fieldErrors ?? []}>{children}</FieldErrors>
        {!action.fieldErrors?.length && <Outcome action={action} />}
        <div class="row end">
          <button type="button" onClick={onClose}>
            Cancel
          </button>
          <button type="submit" class={danger ? "danger" : "primary"} aria-disabled={action.busy}>
            {submit}
          </button>
        </div>
      </Form>
    </Dialog>
  );
}

interface ConfirmProps {
  verb: string;
  /** What the verb acts on, as in `watch pods`. */
  target: string;
  work(): Promise<unknown>;
  /** The consequences. */
  children: ComponentChildren;
}

/** A button for what cannot be undone. It asks first. */
export function ConfirmButton({ verb, target, work, children }: ConfirmProps): VNode {
  return (
    <DialogButton text={verb} label={`${verb} ${target}`} class="quiet">
      {(close) => (
        <FormDialog title={`${verb} ${target}?`} submit={verb} danger work={() => work().then(close)} onClose={close}>
          <p>{children}</p>
        </FormDialog>
      )}
    </DialogButton>
  );
}
