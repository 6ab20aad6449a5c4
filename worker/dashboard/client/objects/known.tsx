import type { VNode } from "preact";
import type { Watch } from "../../../../src/api/index.ts";
import { labelOf } from "../../../../src/display/causes.ts";
import type { Owner } from "../../../../src/receiver/events.ts";
import { linkToKnown } from "./links.ts";

/** An object's kind and name, as a link if it is recorded. */
export function Known({ watches, object, pane }: { watches: Watch[]; object: Owner; pane?: string }): VNode {
  const href = linkToKnown(watches, object, pane);
  return href ? (
    <a class="link" href={href}>
      {labelOf(object)}
    </a>
  ) : (
    <strong>{labelOf(object)}</strong>
  );
}
