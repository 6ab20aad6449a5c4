import { z } from "zod";
import { setOf } from "../../../src/kube/sets.ts";
import { expressionSetting, type Failure, failure, type WebhookSettings } from "../../settings/index.ts";
import { type Item, KINDS } from "./item.ts";
import type { Note } from "./notes.ts";
import { pace, recovered } from "./pace.ts";

const number = z.number().default(0);

const sync = z.object({
  watch: z.number(),
  marker: z.number(),
  /** The last key that the pass over all objects has reached. Once that is over, the sync waits for acknowledgements. */
  after: z.object({ namespace: z.string(), name: z.string() }).optional(),
  sent: number,
});

/** Where a webhook stands. It is one row, so any number of acknowledgements cost one write. */
export const progress = z.object({
  /** Every row up to here has been queued or left out. */
  cursor: z.number(),
  /** The queued items that are not parked: lane, kind, seq, row, old and since. */
  window: z.array(z.tuple([z.string(), z.enum(KINDS), number, number, number, number])).default([]),
  /** For each topic, the position at which the webhook began to follow it. */
  joined: z.record(z.string(), z.number()),
  syncs: z.array(sync).default([]),
  /** The stretches of the log that were asked for again, the latest last. */
  replays: z.array(z.object({ id: z.number(), after: z.number(), through: z.number() })).default([]),
  /** How far the cursor had come before a replay. The markers up to there have had their syncs. */
  markersRead: number,
  /** The position of the resync that makes up for lost events. */
  repairedAt: number,
  /** The notices up to here were judged before it kept pairs. Until it has begun to, this is absent. */
  pairedAfter: z.number().optional(),
  /** From which position its pairs are to be compared with the open incidents, and how far that has come. */
  review: z
    .object({
      from: z.number(),
      pair: z.string().optional(),
      incident: z.object({ topic: z.string(), uid: z.string() }).optional(),
    })
    .optional(),
  notes: z.array(z.custom<Note>(Array.isArray)).default([]),
  pace: pace.default(() => recovered({ holdUntil: 0 })),
  disabled: z.boolean().default(false),
  lastError: failure.nullable().default(null),
  /** The last loss of events. No later success makes up for it, so it stays until a resync is asked for. */
  overflow: failure.optional(),
  expressionError: z.object({ setting: expressionSetting, message: z.string() }).optional(),
  counts: z
    .object({ delivered: number, attempts: number, failures: number, lost: number, filterErrors: number })
    .prefault({}),
});

export type Progress = z.output<typeof progress>;
export type Sync = z.output<typeof sync>;
export type SavedItem = [lane: string, kind: Item["kind"], seq: number, row: number, old: number, since: number];

/** What a webhook follows: watches and sets by their names, `alert/NAME`, `alert/*` and `health/*`. */
export function topicsOf({ watches, alerts, health }: WebhookSettings): string[] {
  return [...watches, ...alerts.map((name) => `alert/${name}`), ...(health ? ["health/*"] : [])];
}

/** The topic that takes in this one. */
function widerTopic(topic: string): string {
  const slash = topic.indexOf("/");
  return slash < 0 ? setOf(topic) : `${topic.slice(0, slash)}/*`;
}

/** Tells the topics that these settings follow. */
export function topicTest(settings: WebhookSettings): (topic: string) => boolean {
  const topics = topicsOf(settings);
  return (topic) => topics.includes(topic) || topics.includes(widerTopic(topic));
}

/** Since when a topic has been followed, by its own name or a wider one. */
export function joinedAt({ joined }: Pick<Progress, "joined">, topic: string): number | undefined {
  // A watch may be named "constructor", which every object inherits.
  const name = Object.hasOwn(joined, topic) ? topic : widerTopic(topic);
  return Object.hasOwn(joined, name) ? joined[name] : undefined;
}

/** A loss comes first, and does not hide a failure that is still going on. */
export function lastErrorOf({ overflow, lastError }: Progress): Failure | null {
  if (!overflow || !lastError) return overflow ?? lastError;
  return { ...overflow, message: `${overflow.message} The last failure: ${lastError.message}` };
}
