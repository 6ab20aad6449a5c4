import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { useAction } from "../hooks/use-action.ts";
import { Button } from "./button.tsx";
import { Dialog } from "./dialog.tsx";
import { Outcome } from "./notice.tsx";

interface Props {
  verb: string;
  /** What the verb acts on, as in `watch pods`. */
  target: string;
  work(): Promise<unknown>;
  /** The consequences. */
  children: ComponentChildren;
}

/** A button for what cannot be undone. It asks first. */
export function ConfirmButton(props: Props): VNode {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button kind="quiet" label={`${props.verb} ${props.target}`} onClick={() => setOpen(true)}>
        {props.verb}
      </Button>
      {open && <Question {...props} onClose={() => setOpen(false)} />}
    </>
  );
}

function Question({ verb, target, work, children, onClose }: Props & { onClose(): void }): VNode {
  const action = useAction();
  return (
    <Dialog title={`${verb} ${target}?`} onClose={onClose}>
      <p>{children}</p>
      <Outcome action={action} />
      <div class="row end">
        <Button onClick={onClose}>Cancel</Button>
        <Button kind="danger" inactive={action.busy} onClick={() => action.run(() => work().then(onClose))}>
          {verb}
        </Button>
      </div>
    </Dialog>
  );
}
