import { splitKey } from "../../src/kube/types.ts";
import type { Watch } from "../cluster/watch.ts";
import { type Header, isEvent } from "../log/row.ts";
import type { Explanation } from "../settings/status.ts";
import type { Books } from "./books.ts";
import type { Envelopes } from "./envelope.ts";
import { type Item, laneOf } from "./item.ts";
import { positionOf } from "./progress.ts";

/** For each watch. */
const MOST_EVENTS = 200;

type Fate = Pick<Explanation, "outcome" | "setting" | "detail" | "attempts">;

const NOTED = {
  types: "Its type is not in types.",
  trigger: "It changed nothing that trigger names.",
  filter: "The filter was false, or failed.",
  once: "An earlier event was sent within the time that once sets.",
  mode: "A later update took its place, since mode is latest.",
  overtaken: "It was a dead letter, and a later event overtook it.",
  discarded: "It was a dead letter, and was discarded.",
};

/** Says what became of the retained events of one object, oldest first. */
export function explain(books: Books, envelopes: Envelopes, watches: Watch[], subject: string): Explanation[] {
  return watches
    .flatMap((watch) => explainInWatch(books, envelopes, watch, subject))
    .sort((a, b) => (a.sequence < b.sequence ? -1 : 1));
}

function explainInWatch(books: Books, envelopes: Envelopes, watch: Watch, subject: string): Explanation[] {
  const { log, progress, settings } = books;
  const { name, synced } = watch.record;
  const lane = laneOf(name, splitKey(subject));
  const rows: Header[] = [];
  const last = synced ? watch.cache.keys.get(splitKey(subject)) : undefined;
  for (let row = last && log.header(last.seq); row && rows.length < MOST_EVENTS; row = log.header(row.prev))
    rows.push(row);

  const queued = [...books.queue.inLane(lane), ...books.parked.inLane(lane, MOST_EVENTS)];
  const dead = books.dead.inLane(lane, MOST_EVENTS);
  const notes = books.notes.find(rows.map(({ seq }) => seq));
  const joined = positionOf(progress.joined, name);

  const fateOf = (row: Header): Fate | undefined => {
    const holds = (item: Item): boolean => item.row === row.seq;
    const letter = dead.find(holds);
    if (letter) return { outcome: "dead", attempts: letter.attempts, detail: JSON.parse(letter.error).message };
    const item = queued.find(holds);
    if (item) return { outcome: "waiting", attempts: item.attempts, detail: whyWaiting(books, item, queued) };
    if (row.seq <= log.horizon || (row.type === "listed" && row.prev !== 0)) return undefined;
    if (joined === undefined) return leftOut("watches", `The webhook does not follow the watch ${name}.`);
    if (row.type === "listed" || row.seq <= joined || (row.type === "gained" && !settings.existing)) {
      const detail = "It was there before the watch or the webhook began, and existing is off.";
      return settings.existing ? undefined : leftOut("existing", detail);
    }
    if (row.seq > progress.cursor) return { outcome: "waiting", detail: whyWaiting(books, undefined, queued) };
    const note = notes.get(row.seq);
    if (note === "overtaken" || note === "discarded") return { outcome: "dead", detail: NOTED[note] };
    return note ? leftOut(note, NOTED[note]) : { outcome: "delivered", detail: "The receiver acknowledged it." };
  };

  return rows.flatMap((row) => {
    const fate = fateOf(row);
    if (!fate) return [];
    const { id, type, time, sequence = "" } = envelopes.ofRow(name, row).attributes;
    return {
      id,
      sequence,
      watch: name,
      type,
      time,
      cause: isEvent(row) ? row.cause : "existing",
      resourceVersion: row.version,
      ...fate,
    };
  });
}

function leftOut(setting: string, detail: string): Fate {
  return { outcome: "left-out", setting, detail };
}

function whyWaiting({ settings, progress }: Books, item: Item | undefined, lane: Item[]): string {
  if (settings.paused) return "The webhook is paused.";
  if (progress.disabled) return "The webhook is disabled, since the receiver answered 410.";
  if (item?.attempts) return `It has failed and will be retried: ${progress.lastError?.message ?? ""}`.trim();
  if (lane.some(({ attempts }) => attempts > 0)) return "An earlier event of this object has failed, and goes first.";
  return progress.pace.failing ? "The receiver is failing, so the webhook is backing off." : "It is in the queue.";
}
