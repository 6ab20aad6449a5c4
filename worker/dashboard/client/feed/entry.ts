import type { ObjectEvent } from "../api/types.ts";
import { lastPart } from "../format.ts";
import { statusOf } from "../objects/status-of.ts";
import { type Change, describeChanges } from "./changes.ts";

/** What the feed keeps of an event. Its size does not depend on the object's. */
export interface Entry {
  id: string;
  type: string;
  watch: string;
  kind: string;
  subject: string;
  time: string;
  cause: string;
  status: string;
  changes: Change[];
  omitted: number;
}

export function toEntry({ id, type, source, subject, time, data }: ObjectEvent): Entry {
  // A slice of a string keeps the whole of it in memory. A clone does not.
  return structuredClone({
    id,
    type: lastPart(type),
    watch: lastPart(source),
    kind: data.object.kind ?? "",
    subject,
    time,
    cause: data.cause,
    status: statusOf(data.object),
    ...describeChanges(data.oldObject, data.patch ?? []),
  });
}
