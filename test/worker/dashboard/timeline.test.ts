import { expect, it } from "vitest";
import { firingsOf, stepOf, withFirings } from "../../../worker/dashboard/client/timeline/firings.ts";
import {
  addEvent,
  clearest,
  familiesOf,
  mostTelling,
  spansOf,
  trackOf,
} from "../../../worker/dashboard/client/timeline/record.ts";
import { stateOf, toneOf } from "../../../worker/dashboard/client/timeline/state.ts";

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
])("colours as %s: %j", (tone, statuses) =>
  expect(new Set(statuses.map((each) => toneOf(each)))).toEqual(new Set([tone])),
);

const GROUPS = { Deployment: "apps/", ReplicaSet: "apps/", StatefulSet: "apps/", DaemonSet: "apps/", Job: "batch/" };
const objectOf = (kind, status, spec = {}) => ({
  apiVersion: `${GROUPS[kind] ?? ""}v1`,
  kind,
  metadata: { name: "a", namespace: "shop", uid: "a" },
  spec: { replicas: 2, ...spec },
  status,
});
const has = (type, status, reason?) => ({ conditions: [{ type, status, reason }] });
const pressed = ["Ready", "DiskPressure"].map((type) => ({ type, status: "True" }));

it.each([
  ["Pod", "Running", "good", { phase: "Running", ...has("Ready", "True") }],
  ["Pod", "Running, unready", "warn", { phase: "Running", ...has("Ready", "False") }],
  ["Pod", "Succeeded", "info", { phase: "Succeeded", ...has("Ready", "False") }],
  ["Pod", "Pending, Unschedulable", "bad", { phase: "Pending", ...has("PodScheduled", "False", "Unschedulable") }],
  [
    "Deployment",
    "2/2 ready, ProgressDeadlineExceeded",
    "bad",
    { readyReplicas: 2, ...has("Progressing", "False", "ProgressDeadlineExceeded") },
  ],
  ["Deployment", "2/2 ready, updating", "warn", { readyReplicas: 2, unavailableReplicas: 1 }],
  ["Deployment", "0/2 ready, Unavailable", "bad", {}],
  ["ReplicaSet", "0/2 ready", "warn", {}],
  ["ReplicaSet", "1/2 ready, ReplicaFailure", "bad", { readyReplicas: 1, ...has("ReplicaFailure", "True") }],
  ["StatefulSet", "0/2 ready, Unavailable", "bad", {}],
  ["DaemonSet", "0/3 ready, Unavailable", "bad", { desiredNumberScheduled: 3 }],
  ["Job", "Running, retrying", "warn", { failed: 2 }],
  ["Job", "Complete", "info", { failed: 2, ...has("Complete", "True") }],
  ["PersistentVolumeClaim", "Bound, NodeResizeError", "bad", { phase: "Bound", ...has("NodeResizeError", "True") }],
  ["Node", "Ready, DiskPressure", "bad", { conditions: pressed }],
  ["Thing", "2/2 ready", "good", { readyReplicas: 2, conditions: "odd" }],
])("draws a %s that is %j as %s", (kind, state, tone, status) => {
  expect([stateOf(objectOf(kind, status)), toneOf(state)]).toEqual([state, tone]);
});

it("takes five minutes on the way for stuck, unless the wait is meant", () => {
  const states = ["Running, unready", "1/2 ready", "Pending", "Suspended", "Running"];
  expect(states.map((state) => toneOf(state, 300_000))).toEqual(["bad", "bad", "bad", "warn", "good"]);
});

it("opens a rollout's new image, and not the scaling or the status that followed", () => {
  const versions = [
    objectOf("Deployment", { replicas: 3 }, { template: "v1" }),
    objectOf("Deployment", { replicas: 3 }, { template: "v2" }),
    objectOf("Deployment", { replicas: 3 }, { template: "v2", replicas: 4 }),
    objectOf("Deployment", { replicas: 4 }, { template: "v2", replicas: 4 }),
  ];
  const tracks = new Map();
  for (const n of [1, 2, 3])
    addEvent(tracks, { ...event(n, "updated", ""), data: { object: versions[n], oldObject: versions[n - 1] } });
  addEvent(tracks, { ...event(0, "added", ""), data: { cause: "existing", object: versions[0] } });
  const { marks } = tracks.get("w a");
  expect(marks.map(({ isDecided }) => isDecided)).toEqual([false, true, true, false]);
  expect([marks, marks.slice(2)].map((some) => mostTelling(some).sequence)).toEqual(["1", "2"]);
});

const owner = { kind: "Deployment", namespace: "shop", name: "a" };
const step = (time, type, more = {}) =>
  stepOf({ type, time: new Date(time).toISOString(), data: { instance: "i", owner, cause: "cleared", ...more } });
const instance = (more = {}) => ({
  instance: "i",
  owner,
  state: "firing",
  firedAt: new Date(5).toISOString(),
  ...more,
});
const silenced = { silencedBy: ["night"] };

it.each([
  ["fired and resolved", [step(40, "resolved"), step(20, "firing")], [], ["20-40 firing, resolved"]],
  ["fired earlier and still fires", [], [instance()], ["5-Infinity firing, firing"]],
  ["fired earlier and resolved later", [step(95, "resolved")], [], ["0-95 firing, resolved"]],
  ["was deleted", [step(40, "resolved", { cause: "deleted" })], [], ["0-40 firing, ended (deleted)"]],
  ["fired later", [step(95, "firing")], [instance()], []],
  ["is only pending", [], [{ state: "pending" }], []],
  ["was silenced since", [step(20, "firing")], [instance(silenced)], ["20-Infinity firing, silenced by night"]],
  [
    "outlasted its silence",
    [step(20, "firing", silenced), step(30, "firing")],
    [instance()],
    ["20-30 silenced by night, firing", "30-Infinity firing, firing"],
  ],
])("draws an alert that %s", (_, steps, instances, expected) => {
  const firings = firingsOf(steps, instances, { from: 10, to: 90 });
  expect(firings.map(({ from, to, state, next }) => `${from}-${to} ${state}, ${next}`)).toEqual(expected);
});

it("puts an alert on its owner's row, and makes a row for a namesake in another namespace", () => {
  const track = trackOf(new Map(), "w", objectOf("Deployment", {}));
  const instances = [instance(), instance({ instance: "j", owner: { ...owner, namespace: "pay" } })];
  expect(withFirings(familiesOf([track]), firingsOf([], instances, { from: 10, to: 90 }))).toMatchObject([
    [{ track, firings: [{ instance: "i" }] }],
    [{ track: undefined, firings: [{ instance: "j" }] }],
  ]);
});
