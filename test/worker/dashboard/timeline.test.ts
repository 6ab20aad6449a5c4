import { expect, it } from "vitest";
import {
  addEvent,
  clearest,
  familiesOf,
  spansOf,
  toneOf,
  trackOf,
} from "../../../worker/dashboard/client/timeline/record.ts";

const thing = (uid, phase?, owner?) => ({
  kind: "Thing",
  metadata: { name: uid, uid, ownerReferences: owner && [{ uid: owner, kind: "Owner", name: owner }] },
  status: { phase },
});
const event = (time, type, phase, old?) => ({
  source: "/clusters/c/watches/w",
  sequence: `${time}`,
  time: new Date(time).toISOString(),
  type: `dev.watchpost.object.${type}`,
  data: { cause: "watch", object: thing("a", phase), oldObject: old && thing("a", old) },
});

function spans(events, from = 10, to = 90) {
  const tracks = new Map();
  for (const each of events) addEvent(tracks, each);
  return spansOf(tracks.get("w a"), from, to).map(({ from, to, status }) => `${from}-${to} ${status}`);
}

it("joins the changes that keep a status, whatever their order and however often they come", () => {
  const events = [
    event(20, "added", "A"),
    event(30, "updated", "A", "A"),
    event(40, "updated", "B", "A"),
    event(50, "deleted", "B"),
  ];
  expect(spans([...events.toReversed(), ...events])).toEqual(["20-40 A", "40-50 B"]);
});

it("knows the status before the first change, and cuts it to the time in view", () => {
  expect(spans([event(40, "updated", "B", "A")])).toEqual(["10-40 A", "40-90 B"]);
  expect(spans([event(40, "deleted", "A")], 50)).toEqual([]);
});

it.each([
  ["a selector", { fieldSelector: "status.phase!=Running" }, 0],
  ["metadata only", { metadataOnly: true }, 0],
  ["no status", { drop: ["/status"] }, 0],
  ["a shorter history", {}, 30],
])("draws an object from another watch than one with %s", (_, settings, begin) => {
  const tracks = new Map();
  for (const watch of ["a", "b"]) trackOf(tracks, watch, thing("x"));
  const watches = [
    { name: "a", drop: [], ...settings },
    { name: "b", drop: [] },
  ];
  expect(clearest(tracks, watches, (watch) => (watch === "a" ? begin : 0))).toMatchObject([{ watch: "b" }]);
});

it("draws a change that two watches recorded once, from the one that still has the object", () => {
  const tracks = new Map();
  const from = (watch, each) => addEvent(tracks, { ...each, source: `/clusters/c/watches/${watch}` });
  for (const watch of ["pods", "all.pods"]) from(watch, event(20, "added", "A"));
  from("pods", { ...event(30, "deleted", "A"), data: { cause: "scope", object: thing("a", "A") } });
  from("all.pods", event(40, "updated", "B", "A"));
  const drawn = clearest(tracks, [], (watch) => (watch === "pods" ? 0 : 10));
  expect(drawn).toMatchObject([{ watch: "all.pods", marks: [{ verb: "added" }, { verb: "updated" }] }]);
});

it("puts each object once under its owner, watched or not, even in a cycle", () => {
  const tracks = new Map();
  for (const [uid, owner] of [["pod", "set"], ["set", "unwatched"], ["x", "y"], ["y", "x"], ["alone"]])
    trackOf(tracks, "w", thing(uid, "", owner));
  const families = familiesOf([...tracks.values()]).map((rows) =>
    rows.map(({ name, depth }) => `${depth}${name}`).join(" "),
  );
  expect(families).toEqual(["0alone", "0unwatched 1set 2pod", "0x 1y"]);
});

it.each([
  ["good", ["Running", "Ready", "2/2 ready", "Bound"]],
  ["warn", ["Pending", "Init:0/1", "1/2 ready", "Terminating", "Ready,SchedulingDisabled"]],
  ["bad", ["CrashLoopBackOff", "Init:Error", "NotReady", "OOMKilled", "ErrImagePull"]],
  ["muted", ["", "0/0 ready"]],
])("colours as %s: %j", (tone, statuses) => expect(new Set(statuses.map(toneOf))).toEqual(new Set([tone])));
