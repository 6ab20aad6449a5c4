import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Dropped, ignoring } from "../../../../src/api/index.ts";
import { describeDropped } from "../../../../src/display/delivery.ts";
import type { Need } from "../api/access.ts";
import { api } from "../api/api.ts";
import { useAction } from "../hooks/use-action.ts";
import { announce } from "../shell/announcements.tsx";
import { Dialog, DialogButton } from "./dialog.tsx";
import { FieldErrors, Form, isAbout } from "./form.tsx";
import { Notice, Outcome } from "./notice.tsx";

interface Props {
  title: string;
  submit: string;
  danger?: boolean | undefined;
  /** A string that it gives is announced. */
  work(data: FormData): Promise<unknown>;
  /** The events that the work would give up. It is not done until the user has been shown them. */
  drops?: ((data: FormData) => Promise<Dropped | undefined>) | undefined;
  /** What looks like a mistake, though it is allowed. The user is shown this first too. */
  doubts?: ((data: FormData) => Promise<string>) | undefined;
  /** Gets what the fields hold at first, in the form that `work` would get it. */
  onOpen?(data: FormData): void;
  onClose(): void;
  /** A field that is named as the setting that it fills shows the API's complaint about that setting. */
  children: ComponentChildren;
}

/** A dialog that does one piece of work and closes, or says why it failed. Closing it does not take the work back. */
export function FormDialog({ title, submit, danger, work, drops, doubts, onOpen, onClose, children }: Props): VNode {
  const action = useAction();
  const errors = action.error?.errors ?? [];
  const fields = useRef<HTMLDivElement>(null);
  const [isPlaced, setPlaced] = useState(false);
  const [warning, setWarning] = useState<string>();
  const warningOf = async (data: FormData): Promise<string | undefined> => {
    const dropped = await drops?.(data);
    return dropped ? `This drops ${describeDropped(dropped)}, for good.` : doubts?.(data);
  };
  useLayoutEffect(() => {
    const data = new FormData(fields.current?.closest("form") ?? undefined);
    onOpen?.(data);
    // With nothing to fill in, it is known at once. If this fails, it is asked again before the work.
    if ([...data].length === 0) warningOf(data).then(setWarning, () => {});
  }, []);
  useLayoutEffect(() => {
    const controls = [...(fields.current?.querySelectorAll<HTMLInputElement>("[name]") ?? [])];
    const blamed = errors.map((error) => controls.find(({ name }) => isAbout(error, name)));
    for (const control of blamed) control?.closest("details")?.setAttribute("open", "");
    blamed.find(Boolean)?.focus();
    setPlaced(blamed.length > 0 && blamed.every(Boolean));
  }, [action.error]);

  const finish = async (data: FormData): Promise<void> => {
    const unannounced = !warning && (await warningOf(data));
    if (unannounced) return setWarning(unannounced);
    const text = await work(data);
    onClose();
    if (typeof text === "string") announce({ tone: "good", text });
  };
  return (
    <Dialog title={title} onClose={onClose}>
      <Form class="stack" onSubmit={(data) => action.run(() => finish(data))}>
        <div ref={fields} class="stack" onInput={() => setWarning(undefined)}>
          <FieldErrors value={errors}>{children}</FieldErrors>
        </div>
        <div class="stack dialog-foot">
          {!isPlaced && <Outcome action={action} />}
          {warning && <Notice tone="bad">{warning}</Notice>}
          <div class="row end">
            <button type="button" onClick={onClose}>
              {action.busy ? "Close" : "Cancel"}
            </button>
            <button type="submit" class={danger || warning ? "danger" : "primary"} aria-disabled={action.busy}>
              {warning ? `${submit} anyway` : submit}
            </button>
          </div>
        </div>
      </Form>
    </Dialog>
  );
}

interface ConfirmProps extends Pick<Props, "work" | "drops" | "danger"> {
  verb: string;
  /** What the verb acts on, as in `watch pods`. */
  target: string;
  needs?: Need;
  /** The consequences. */
  children: ComponentChildren;
}

/** A button for what cannot be undone. It asks first. */
export function ConfirmButton({ verb, target, needs = "write", danger = true, ...form }: ConfirmProps): VNode {
  return (
    <DialogButton text={verb} label={`${verb} ${target}`} class="quiet" needs={needs}>
      {(close) => <FormDialog title={`${verb} ${target}?`} submit={verb} danger={danger} onClose={close} {...form} />}
    </DialogButton>
  );
}

interface DeleteProps extends Pick<ConfirmProps, "target" | "children"> {
  path: string;
  /** Whether events may go with it, which are then counted first. */
  mayDrop?: boolean;
}

/** What is gone already counts as deleted, as when the answer to a first attempt was lost. */
export async function remove(path: string): Promise<void> {
  await api.json("DELETE", path).catch(ignoring("NotFound"));
}

export function DeleteButton({ path, mayDrop, ...confirm }: DeleteProps): VNode {
  const work = (): Promise<string> => remove(path).then(() => `The ${confirm.target} is deleted.`);
  const drops = mayDrop ? () => api.wouldDrop("DELETE", path).catch(ignoring("NotFound")) : undefined;
  return <ConfirmButton verb="Delete" work={work} drops={drops} {...confirm} />;
}
