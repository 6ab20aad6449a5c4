import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { parseExact } from "../../src/kube/json.ts";
import type { WebhookSettings } from "../settings/webhook.ts";
import { compileExpression, type Expression } from "./cel/expression.ts";
import { type Event, toCloudEvent } from "./envelope.ts";
import { slackBody } from "./slack.ts";

export interface Payload {
  id: string;
  contentType: string;
  body: string;
}

/** A batch holds at most this, or one larger event. */
const BATCH_BYTES = 1_000_000;
const encoder = new TextEncoder();

function utf8Length(text: string): number {
  return /[\u0080-\uffff]/.test(text) ? encoder.encode(text).length : text.length;
}

/** Writes events in a webhook's format. */
export class Format {
  readonly #settings: WebhookSettings;
  readonly #cluster: string;
  readonly #message: Expression | undefined;

  constructor(settings: WebhookSettings, cluster: string) {
    this.#settings = settings;
    this.#cluster = cluster;
    this.#message = settings.message === undefined ? undefined : compileExpression(settings.message);
  }

  get needsOldObject(): boolean {
    return this.#settings.format === "slack" || this.#settings.include.length > 0;
  }

  /** Collects the events of one request. `onError` hears of a `message` that failed. */
  begin(onError: (error: unknown) => void): { add(event: Event): boolean; end(): Payload } {
    const { format, batch, include } = this.#settings;
    const ids: string[] = [];
    const texts: string[] = [];
    let bytes = 1;
    return {
      add: (event) => {
        const text = format === "slack" ? this.#slack(event, onError) : toCloudEvent(event, include);
        if (batch > 1) bytes += utf8Length(text) + 1;
        if (texts.length > 0 && (texts.length >= batch || bytes > BATCH_BYTES)) return false;
        ids.push(event.attributes.id);
        texts.push(text);
        return true;
      },
      end: () => {
        if (batch > 1) {
          const id = bytesToHex(sha256(encoder.encode(ids.join()))).slice(0, 32);
          return { id, contentType: "application/cloudevents-batch+json", body: `[${texts.join()}]` };
        }
        const contentType = format === "slack" ? "application/json" : "application/cloudevents+json";
        return { id: ids.join(), contentType, body: texts.join() };
      },
    };
  }

  #slack({ attributes, watch, type, data, ...texts }: Event, onError: (error: unknown) => void): string {
    const [object, oldObject] = [texts.object, texts.oldObject].map((text) => text && parseExact(text));
    const facts = {
      cluster: this.#cluster,
      watch,
      type,
      subject: attributes.subject ?? "",
      ...data,
      object,
      oldObject,
    };
    try {
      const text = object && this.#message?.({ object, oldObject: oldObject ?? null, type });
      if (text !== undefined && typeof text !== "string") throw new Error("the message must give a string");
      return slackBody(facts, text);
    } catch (error) {
      // An alert in the default words is better than none.
      onError(error);
      return slackBody(facts);
    }
  }
}
