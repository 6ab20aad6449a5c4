import { KubeError, statusError } from "./errors.ts";
import { MAX_OBJECT_BYTES } from "./framing.ts";
import { isRecord } from "./json.ts";
import type { Sink } from "./source.ts";
import type { KubeObject } from "./types.ts";

export interface DecoderOptions {
  /** Completes "cannot ..." in an error. */
  action: string;
  parse(text: string): unknown;
  /** Given to every object, since list items lack them and metadata-only answers have others. */
  identity: { apiVersion: string; kind: string } | undefined;
  sink: Sink;
  onBookmark?(bookmark: KubeObject): void;
}

/** Turns the text of list items and watch lines into calls on a sink. */
export class Decoder {
  readonly #options: DecoderOptions;

  constructor(options: DecoderOptions) {
    this.#options = options;
  }

  item(text: string | undefined): void {
    const item = this.#parse(text);
    if (item !== undefined) this.#object("ADDED", item, text?.length ?? 0);
  }

  /** Throws the failure that an `ERROR` event reports. */
  line(text: string | undefined): void {
    const event = this.#parse(text);
    if (event === undefined) return;
    const { action, sink, onBookmark } = this.#options;
    const { type, object } = isRecord(event) ? event : ({} as Record<string, unknown>);
    if (type === "ADDED" || type === "MODIFIED" || type === "DELETED") {
      this.#object(type, object, text?.length ?? 0);
    } else if (type === "BOOKMARK") {
      const version = (object as KubeObject | undefined)?.metadata?.resourceVersion;
      if (typeof version === "string" && version) sink.bookmark(version);
      onBookmark?.(object ?? {});
    } else if (type === "ERROR") {
      const status = isRecord(object) ? object : {};
      throw statusError(action, typeof status.code === "number" ? status.code : 500, { kind: "Status", ...status });
    } else {
      this.#invalid("is not a watch event");
    }
  }

  /** A last line that lacks its line break counts if it is whole. If not, the next watch brings it again. */
  lastLine(text: string): void {
    try {
      JSON.parse(text);
    } catch {
      return;
    }
    this.line(text);
  }

  #parse(text: string | undefined): unknown {
    if (text === undefined) return this.#invalid(`is over ${MAX_OBJECT_BYTES / 2 ** 20} MiB`);
    try {
      return this.#options.parse(text);
    } catch {
      // The parser's message quotes the text, which may be a Secret.
      return this.#invalid("is not valid JSON");
    }
  }

  #object(type: "ADDED" | "MODIFIED" | "DELETED", value: unknown, bytes: number): void {
    if (!isObject(value)) {
      this.#invalid("has no valid metadata");
      return;
    }
    const { identity, sink } = this.#options;
    if (identity && (value.kind !== identity.kind || value.apiVersion !== identity.apiVersion)) {
      value.apiVersion = identity.apiVersion;
      value.kind = identity.kind;
    }
    sink.object(type, value, bytes);
  }

  #invalid(problem: string): undefined {
    const message = `cannot ${this.#options.action} in full: one entry ${problem}. The others go on, and a relist follows.`;
    this.#options.sink.invalid(new KubeError("InvalidObject", message));
  }
}

function isObject(value: unknown): value is KubeObject {
  if (!isRecord(value) || !isRecord(value.metadata)) return false;
  const { name, namespace, uid, resourceVersion } = value.metadata;
  return typeof name === "string" && name !== "" && isText(namespace) && isText(uid) && isText(resourceVersion);
}

function isText(value: unknown): boolean {
  return value === undefined || typeof value === "string";
}
