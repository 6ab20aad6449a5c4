import type { VNode } from "preact";
import type { Change } from "../../../../src/display/changes.ts";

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
