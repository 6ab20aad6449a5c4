import type { VNode } from "preact";
import { describeGaps, type Gap } from "../../../../src/display/events.ts";
import { clock, sentence } from "../format.ts";
import { Notice } from "./notice.tsx";

/** Says what was not seen of the time that a view shows. */
export function GapNotice({
  gaps = [],
  namespace,
}: {
  gaps: Gap[] | undefined;
  namespace?: string | undefined;
}): VNode | null {
  if (gaps.length === 0) return null;
  return (
    <Notice tone="warn">
      {describeGaps(gaps, clock, namespace).map((clause) => (
        <p>{sentence(clause)}</p>
      ))}
    </Notice>
  );
}
