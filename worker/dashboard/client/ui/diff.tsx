import type { VNode } from "preact";
import type { Change } from "../../../../src/display/changes.ts";
import { plural } from "../../../../src/display/words.ts";
import type { Cause } from "../../../../src/receiver/events.ts";

export function Diff({ changes }: { changes: Change[] }): VNode {
  return (
    <dl class="diff">
      {changes.map(({ path, before, after }) => (
        <div class="row">
          <dt class="muted">{path}</dt>
          <dd class="row">
            {before !== undefined && <del>{before}</del>}
            {after !== undefined && <ins>{after}</ins>}
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** The changed fields of a cause or a difference, as the API gives them. */
export function FieldChanges({
  changes,
  omitted = 0,
  most,
}: Pick<Cause, "changes" | "omitted"> & { most: number }): VNode {
  const shown = changes.slice(0, most).map(({ path, from, to }) => ({ path, before: from, after: to }));
  const more = omitted + changes.length - shown.length;
  return (
    <>
      {shown.length > 0 && <Diff changes={shown} />}
      {more > 0 && <p class="note">And {plural(more, "more field")}.</p>}
    </>
  );
}
