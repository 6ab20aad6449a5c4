import { cannot, statusError } from "./errors.ts";
import { MAX_OBJECT_BYTES, type OnValue } from "./framing.ts";
import { parseOrUndefined } from "./json.ts";
import type { Sink, WatchEventType } from "./source.ts";
import { type KubeObject, versionOf } from "./types.ts";

/** Turns the text of list items and watch lines into calls on a sink. */
export interface Decoder {
  item: OnValue;
  /** Throws the failure that an `ERROR` event reports. */
  line: OnValue;
  /** A last line that lacks its line break counts if it is whole. If not, the next watch brings it again. */
  lastLine(text: string): void;
}

/** `identity` is given to every object, since list items lack it and metadata-only answers have another. */
export function createDecoder(
  action: string,
  sink: Sink,
  parse: ((text: string) => unknown) | undefined,
  identity: { apiVersion: string; kind: string } | undefined,
): Decoder {
  // The entry is never quoted: it may be a Secret.
  const invalid = (text: string | undefined): void => {
    const problem = text === undefined ? `over ${MAX_OBJECT_BYTES / 2 ** 20} MiB` : "not a valid object";
    sink.invalid(cannot("InvalidObject", action, `one entry is ${problem}. The others go on, and a relist follows.`));
  };
  const emit = (type: WatchEventType, value: unknown, text: string | undefined): void => {
    if (!text || !isObject(value)) {
      invalid(text);
      return;
    }
    if (value.kind !== identity?.kind || value.apiVersion !== identity?.apiVersion) Object.assign(value, identity);
    sink.object(type, value, text.length);
  };
  const line: OnValue = (text) => {
    const { type, object } = (parseOrUndefined(text, parse) ?? {}) as {
      type?: string;
      object?: KubeObject & { code?: number };
    };
    const version = versionOf(object);
    if (type === "ADDED" || type === "MODIFIED" || type === "DELETED") emit(type, object, text);
    else if (type === "ERROR") throw statusError(action, Number(object?.code ?? 500), { kind: "Status", ...object });
    else if (type !== "BOOKMARK") invalid(text);
    else if (object && version && isText(version)) sink.bookmark(version, object);
  };
  return {
    item: (text) => emit("ADDED", parseOrUndefined(text, parse), text),
    line,
    lastLine: (text) => parseOrUndefined(text) && line(text),
  };
}

function isObject(value: unknown): value is KubeObject {
  const { name, namespace = "", uid = "", resourceVersion = "" } = (value as KubeObject | undefined)?.metadata ?? {};
  return isText(name) && name !== "" && isText(namespace) && isText(uid) && isText(resourceVersion);
}

function isText(value: unknown): boolean {
  return typeof value === "string";
}
