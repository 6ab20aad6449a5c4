/** What became of one event, by a webhook's queue and its notes. */
import type { Explanation } from "../../settings/index.ts";
import type { Item } from "./item.ts";
import type { Note, NoteReason } from "./notes.ts";
import { joinedAt } from "./progress.ts";
import type { State } from "./state.ts";

export type Fate = Pick<Explanation, "outcome" | "setting" | "detail" | "attempts">;

export const leftOut = (setting: string, detail: string): Fate => ({ outcome: "left-out", setting, detail });

export const NOTED: Record<NoteReason, Fate> = {
  existing: leftOut(
    "existing",
    "It was there before the watch or the webhook began, and existing objects are not sent.",
  ),
  types: leftOut("types", "Its type is not among the webhook's event types."),
  trigger: leftOut("trigger", "It is not an update that counts."),
  false: leftOut("filter", "The filter was false."),
  failed: leftOut("filter", "The filter failed:"),
  // Format 1 did not tell the two apart.
  filter: leftOut("filter", "The filter was false, or failed."),
  once: leftOut("once", "An earlier event was sent too recently, and the webhook sends at most one in that time."),
  mode: leftOut("mode", "A later update took its place, since waiting updates are merged."),
  overtaken: { outcome: "dead", detail: "It was a dead letter, and a later event overtook it." },
  discarded: { outcome: "dead", detail: "It was a dead letter, and was discarded." },
  pair: leftOut("alerts", "It would have opened an incident twice, or closed one that the webhook never opened."),
  held: leftOut("alerts", "It was silenced or inhibited."),
  moot: leftOut("alerts", "By its turn the alert was held back, or the receiver had no need of it."),
  passed: { outcome: "delivered", detail: "The receiver acknowledged it." },
};

/** An event with no note was delivered. */
export function fateOfNote([, reason, { error = "" } = {}]: Note = [0, "passed"]): Fate {
  const fate = NOTED[reason === "replay" ? "passed" : reason];
  return { ...fate, detail: `${fate.detail} ${error}`.trim() };
}

function notesOn(notes: Note[], seq: number): Note[] {
  return notes.filter(([first, , { through = first, row } = {}]) => !row && first <= seq && seq <= through);
}

/** For an event that the cursor has passed. A replay that leaves it out does not take back its delivery. */
export function settledFate(notes: Note[], topic: string, seq: number): Fate {
  const own = notesOn(notes, seq);
  const fate = fateOfNote(own.at(-1));
  if (fate.outcome !== "left-out" || !own.some(isReplay)) return fate;
  const wasSent = own.some((note, index) => {
    const { settled = 0, joined = {} } = note[2] ?? {};
    const hadNoNote = isReplay(own[index - 1] ?? note);
    return isReplay(note) && hadNoNote && (joinedAt({ joined }, topic) ?? seq) < seq && seq <= settled;
  });
  return wasSent
    ? {
        outcome: "delivered",
        detail: `The receiver acknowledged it before a replay, which left it out. ${fate.detail}`,
      }
    : { ...fate, detail: `A replay left it out. ${fate.detail}` };
}

const isReplay = ([, reason]: Note): boolean => reason === "replay";

/** A replay does not read a sync or a reminder again, so it may have dropped one that was still owed. */
export function mayBeDropped(notes: Note[], seq: number): boolean {
  const replay = notesOn(notes, seq).find(isReplay);
  return replay !== undefined && seq > (replay[2]?.settled ?? 0);
}

/** The items that are still owed in one lane. `stopped` says why nothing can be sent at all, if so. */
export interface Lane {
  queued: Item[];
  dead: Item[];
  stopped: string | undefined;
}

export function owedFate(state: State, lane: Lane, seq: number): Fate | undefined {
  const [letter, item] = [lane.dead, lane.queued].map((items) => items.find((each) => each.seq === seq));
  if (letter) return { outcome: "dead", attempts: letter.attempts, detail: messageOf(letter) };
  return item && waiting(state, lane, item);
}

export function waiting(state: State, { queued, stopped }: Lane, item?: Item): Fate {
  return { outcome: "waiting", attempts: item?.attempts, detail: stopped ?? whyWaiting(state, item, queued) };
}

function messageOf({ error }: Item): string {
  return error ? JSON.parse(error).message : "";
}

function whyWaiting({ settings, progress }: State, item: Item | undefined, lane: Item[]): string {
  if (settings.paused) return "The webhook is paused.";
  if (progress.disabled) return "The webhook is disabled, since the receiver answered 410.";
  if (item?.attempts) return `It has failed and will be retried: ${messageOf(item)}`.trim();
  if (lane.some(({ attempts }) => attempts > 0)) return "An earlier event of this object has failed, and goes first.";
  return progress.pace.failing ? "The receiver is failing, so the webhook is backing off." : "It is in the queue.";
}
