import { setTimeout } from "node:timers/promises";
import { createParser } from "eventsource-parser";
import type { Gap } from "../../display/events.ts";
import { systemClock } from "../../kube/clock.ts";
import { Deadline } from "../../kube/deadline.ts";
import { type Api, ApiError, type ApiRequest, clusterPath, hasStatus } from "./client.ts";

/** Three missed heartbeats. */
const SILENCE_MS = 50_000;
const LONGEST_PAUSE_MS = 10_000;

export interface Subscription {
  cluster: string;
  /** The sequence to start after. With none, the query says where. */
  after: string | undefined;
  query: ApiRequest["query"];
  /** Gets what the watches have not seen since the position. */
  onOpen(gaps: Gap[]): void;
  /** Called once for each outage. */
  onBreak(): void;
  /** The log no longer holds the position. Unless this throws, the events go on with all later ones that it has. */
  onExpired(): void;
}

/** Gives events as JSON texts, without end. After a break it resumes from the last one, so none is missed unnoticed. */
export async function* followEvents(api: Api, subscription: Subscription): AsyncGenerator<string> {
  const { cluster, query, onOpen, onBreak, onExpired } = subscription;
  let position: string | undefined = subscription.after;
  const startedAt = Date.now();
  let latest: string | undefined;
  /** Where to go on once the position is lost. */
  let since: string | undefined;
  for (let failures = 0; ; failures++) {
    const deadline = new Deadline(systemClock, SILENCE_MS);
    const events: string[] = [];
    const parser = createParser({
      onEvent: ({ data }) => void events.push(data),
      onId(id) {
        position = id;
      },
    });
    try {
      const headers = { accept: "text/event-stream", ...(position && { "last-event-id": position }) };
      const response = await api.send("GET", clusterPath(cluster, "events"), {
        query: since && !position ? { ...query, since } : query,
        headers,
        signal: deadline.signal,
      });
      failures = 0;
      onOpen(JSON.parse(response.headers.get("watchpost-gaps") ?? "[]"));
      for await (const text of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
        parser.feed(text);
        latest = events.at(-1) ?? latest;
        yield* events.splice(0);
        deadline.extend();
      }
    } catch (error) {
      if (hasStatus(error, 410) && position) {
        onExpired();
        position = undefined;
        since = new Date(latest ? Date.parse(JSON.parse(latest).time) + 1 : startedAt).toISOString();
        continue;
      }
      if (hasStatus(error, 410) && since && error.oldest && error.oldest > since) {
        since = error.oldest;
        continue;
      }
      const isRefusal = error instanceof ApiError && error.status > 0 && error.status < 500 && error.status !== 429;
      if (isRefusal) throw error;
    } finally {
      deadline.close();
    }
    if (failures === 0) onBreak();
    await setTimeout(Math.min(250 * 2 ** failures, LONGEST_PAUSE_MS));
  }
}
