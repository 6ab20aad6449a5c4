import type { ComponentChildren, VNode } from "preact";
import type { LastError } from "../../../../src/api/index.ts";
import { age, sentence } from "../format.ts";
import type { Action } from "../hooks/use-action.ts";
import { type Tone, tinted } from "./badge.tsx";

export function Notice({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return (
    <div class="notice" style={tinted(tone)} role={tone === "bad" ? "alert" : undefined}>
      {children}
    </div>
  );
}

/** A status's last error. One that is `past` is shown without alarm. */
export function ErrorNotice({ error, past }: { error: LastError | null; past?: boolean }): VNode | null {
  return (
    error && (
      <Notice tone={past ? "muted" : "warn"}>
        <p>
          <strong>{past ? `Last error: ${error.reason}` : error.reason}</strong>{" "}
          <time class="note" dateTime={error.at} title={error.at}>
            {age(error.at)} ago
          </time>
        </p>
        <p>{sentence(error.message)}</p>
      </Notice>
    )
  );
}

/** How an action ended. The status region is always there, or a screen reader would miss its first message. */
export function Outcome({ action }: { action: Action }): VNode {
  return (
    <>
      <div role="status" class="outcome">
        {action.done && <Notice tone="good">{action.done}</Notice>}
      </div>
      {action.error && <Notice tone="bad">{sentence(action.error.message)}</Notice>}
    </>
  );
}
