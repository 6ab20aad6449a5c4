import { joinKey, splitKey } from "../../../src/kube/types.ts";
import { topicOfNotice } from "../../events/index.ts";
import { isAddressed, isEvent, isNotice, type Name, NO_WATCH, type Row } from "../../log/index.ts";
import { type AlertData, type Explanation, isWhole, requireInside, type Share } from "../../settings/index.ts";
import {
  type Fate,
  fateOfNote,
  type Lane,
  leftOut,
  mayBeDropped,
  NOTED,
  owedFate,
  settledFate,
  waiting,
} from "./fate.ts";
import { laneOf, laneOfRow } from "./item.ts";
import type { Note } from "./notes.ts";
import { joinedAt } from "./progress.ts";
import type { State, WatchInfo } from "./state.ts";
import { follows } from "./subscription.ts";

/** For each watch. */
const MOST_EVENTS = 200;
/** The latest of a namespace, among which an object's alerts are sought. */
const MOST_NOTICES = 500;

/** Says what became of the retained events of one object, of its copy in each sync and of its alerts, oldest first. */
export function explain(state: State, subject: string, stopped: string | undefined, share: Share): Explanation[] {
  const { watches } = state.context;
  requireInside(share, { namespace: splitKey(subject).namespace });
  // A share is not shown which alerts a webhook follows.
  const ofAlerts = isWhole(share) ? explainAlerts(state, subject, stopped) : [];
  return (share.watches ? watches.named(share.watches) : watches.all())
    .filter(({ record }) => record.synced)
    .flatMap((watch) => explainInWatch(state, watch, splitKey(subject), stopped))
    .concat(ofAlerts)
    .sort((a, b) => (a.sequence < b.sequence ? -1 : 1));
}

/** `stopped` says why nothing can be sent at all, if so. */
function explainInWatch(state: State, watch: WatchInfo, name: Name, stopped: string | undefined): Explanation[] {
  const { record, objects } = watch;
  const { progress, settings } = state;
  const { log, events, tally, notes: table } = state.context;
  const rows = objects.history(name).take(MOST_EVENTS).toArray();
  if (rows.length === 0) return [];
  const lane = owedIn(state, laneOf(record.name, name), stopped);
  const joined = joinedAt(progress, record.name);
  const notesNear = (seqs: number[]): Note[] => {
    const isOfObject = ([, , details]: Note): boolean => !details?.row || rows.some(({ seq }) => seq === details.row);
    return [...Iterator.from(table.near(state.name, seqs)).filter(isOfObject), ...progress.notes.filter(isOfObject)];
  };

  const unreadMarkers = tally.markers(record.id, progress.cursor).take(100).toArray();
  const markerSeqs = [
    ...notesNear([]).flatMap(([seq, reason]) => (reason === "passed" ? seq : [])),
    ...progress.syncs.map(({ marker }) => marker),
    ...[...lane.queued, ...lane.dead].flatMap(({ kind, seq }) => (kind === "existing" ? seq : [])),
    ...unreadMarkers.flatMap((marker) => (follows(state, marker, marker.seq) ? marker.seq : [])),
  ];
  const markers = [...new Set(markerSeqs)]
    .flatMap((seq) => log.row(seq) ?? [])
    .filter(({ watch }) => watch === record.id);
  const notes = notesNear([...rows, ...markers].map(({ seq }) => seq));

  /** Whether the cursor or a pass has yet to come to it. */
  const isAhead = (row: Row, marker: Row | undefined): boolean => {
    const after = progress.syncs.find((sync) => sync.marker === marker?.seq)?.after;
    const isPreceded = rows.some(({ prev, seq }) => prev === row.seq && seq <= progress.cursor);
    const readThrough = Math.max(progress.cursor, marker ? progress.markersRead : 0);
    return (marker ?? row).seq > readThrough || (after !== undefined && !isPreceded && objects.isAfter(name, after));
  };

  const fateOf = (row: Row, marker?: Row): Fate | undefined => {
    const { seq } = marker ?? row;
    const owed = owedFate(state, lane, seq);
    if (owed) return owed;
    if (marker && mayBeDropped(notes, seq)) return undefined;
    if (!marker && (seq <= log.horizon || (row.type === "listed" && row.prev !== 0))) return undefined;
    if (joined === undefined) return leftOut("watches", `The webhook does not follow the watch ${record.name}.`);
    if ((!marker && row.type === "listed") || seq <= joined)
      return marker || settings.existing ? undefined : NOTED.existing;
    if (isAhead(row, marker)) return waiting(state, lane);
    if (seq <= Math.max(log.horizon, table.shedThrough)) return undefined;
    if (!marker) return settledFate(notes, record.name, seq);
    return fateOfNote(notes.findLast(([first, , details]) => first === seq && details?.row === row.seq));
  };

  const entry = (row: Row | undefined, marker?: Row): Explanation[] => {
    const fate = row && !(marker && row.type === "deleted") && fateOf(row, marker);
    if (!row || !fate) return [];
    const { id, type, time, sequence = "" } = events.of(record.name, row, marker).attributes;
    const cause = !marker && isEvent(row) ? row.cause : "existing";
    return [{ id, sequence, watch: record.name, type, time, cause, resourceVersion: row.version, ...fate }];
  };
  const versionAt = (marker: Row): Row | undefined => rows.find(({ seq }) => seq < marker.seq);
  return [...rows.flatMap((row) => entry(row)), ...markers.flatMap((marker) => entry(versionAt(marker), marker))];
}

function owedIn({ queue, parked, dead }: State, lane: string, stopped: string | undefined): Lane {
  const queued = [...queue.inLane(lane), ...parked.inLane(lane, MOST_EVENTS)];
  return { queued, dead: dead.inLane(lane, MOST_EVENTS), stopped };
}

/** The events of the alerts that fired for an object, or for what it owns. */
function explainAlerts(state: State, subject: string, stopped: string | undefined): Explanation[] {
  const { log, events, notes: table } = state.context;
  const isAbout = (row: Row): boolean => {
    if (!isNotice(row) || (isAddressed(row) && row.manager !== state.name)) return false;
    const { subjects = [], owner } = JSON.parse(log.body(row)) as Partial<AlertData>;
    const keys = owner ? [row, owner].map(({ namespace, name }) => joinKey(namespace, name)) : [];
    return [...subjects, ...keys].includes(subject);
  };
  // An instance that spans namespaces lies in none.
  const rows = [...new Set([splitKey(subject).namespace, ""])].flatMap((namespace) => {
    const notices = log.before(log.head + 1, { watches: [NO_WATCH], namespace });
    return notices.take(MOST_NOTICES).filter(isAbout).toArray();
  });
  const seqs = rows.map(({ seq }) => seq);
  const notes = [...table.near(state.name, seqs), ...state.progress.notes];
  return rows.flatMap((row) => {
    const fate = fateOfNotice(state, row, notes, stopped);
    const { id, type, time, sequence = "" } = events.of("", row).attributes;
    const event = { id, sequence, watch: row.version, alert: row.cause, type, time };
    return fate ? { ...event, cause: "alert", resourceVersion: "", ...fate } : [];
  });
}

function fateOfNotice(state: State, row: Row, notes: Note[], stopped: string | undefined): Fate | undefined {
  const { progress, context } = state;
  const { seq, cause: alert } = row;
  const topic = topicOfNotice(row);
  const lane = owedIn(state, laneOfRow(topic, row), stopped);
  const owed = owedFate(state, lane, seq);
  if (owed || seq <= context.notes.shedThrough) return owed;
  // What is said again for one webhook is queued at once, and never judged at the cursor.
  if (isAddressed(row)) {
    const note = notes.findLast(([first, reason]) => first === seq && reason !== "replay");
    return mayBeDropped(notes, seq) ? undefined : fateOfNote(note);
  }
  const since = joinedAt(progress, topic);
  if (since === undefined) return leftOut("alerts", `The webhook does not follow the alert ${alert}.`);
  if (seq <= since) return leftOut("alerts", `It came before the webhook followed the alert ${alert}.`);
  return seq > progress.cursor ? waiting(state, lane) : settledFate(notes, topic, seq);
}
