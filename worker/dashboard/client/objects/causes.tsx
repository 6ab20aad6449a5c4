import type { VNode } from "preact";
import { describeRole, labelOf, undoCommand } from "../../../../src/display/causes.ts";
import { whenOf } from "../../../../src/display/events.ts";
import { joinKey } from "../../../../src/kube/types.ts";
import type { Cause, Owner } from "../../../../src/receiver/events.ts";
import { clock } from "../format.ts";
import { CopyButton } from "../ui/copy-button.tsx";
import { FieldChanges } from "../ui/diff.tsx";
import { linkToChange } from "./links.ts";

const MOST_FIELDS = 3;

interface Props {
  cluster: string;
  causes: Cause[];
  /** The object in trouble. */
  subject: Owner;
  /** What may be missing from the list. */
  doubts: string[];
}

/** What someone changed before some trouble, the likeliest cause first. Each leads to its whole difference. */
export function Causes({ cluster, causes, subject, doubts }: Props): VNode {
  return (
    <>
      {causes.length > 0 && (
        <ol class="stack causes" aria-label="Changes before it">
          {causes.map((cause, index) => {
            const { object, watch, sequence } = cause;
            const undo = index === 0 && undoCommand(cause, cluster);
            return (
              <li key={sequence} class="stack tight">
                <p>
                  <span class="muted whole">{whenOf({ ...cause, data: cause }, clock)}</span>{" "}
                  <a class="link" href={linkToChange(watch, joinKey(object.namespace, object.name), sequence)}>
                    {labelOf(object)}
                  </a>{" "}
                  {describeRole(cause, subject)}
                </p>
                <FieldChanges {...cause} most={MOST_FIELDS} />
                {undo && (
                  <details>
                    <summary>How to undo it</summary>
                    <div class="row">
                      <pre class="grow">{undo}</pre>
                      <CopyButton text={undo} what="command" />
                    </div>
                  </details>
                )}
              </li>
            );
          })}
        </ol>
      )}
      {doubts.map((doubt) => (
        <p key={doubt} class="note">
          {doubt}
        </p>
      ))}
    </>
  );
}
