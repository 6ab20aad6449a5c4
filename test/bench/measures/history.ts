/** What the history of real rollouts takes to store, with default settings. */
import { deepStrictEqual, strictEqual } from "node:assert";
import { isDeepStrictEqual } from "node:util";
import { COLLECTIONS } from "../../../scripts/rollouts/index.ts";
import type { KubeObject } from "../../../src/index.ts";
import { type Findings, figure } from "../report.ts";
import { startReplay } from "../rig/replay.ts";
import { type Recorded, recordedRollouts } from "../rig/rollouts.ts";
import { closing, type Run } from "../run.ts";
import { deployMetered } from "../subjects/metered.ts";
import { registerServer, settle } from "../subjects/worker.ts";
import { until } from "../timing.ts";

/** In a burst, each watch would be read in long runs of its own, which pack better than a mix of kinds. */
const EVERY_MS = 4;
const TYPES = { ADDED: "added", MODIFIED: "updated", DELETED: "deleted" };

interface Change {
  resource: string;
  type: string;
  object: KubeObject;
}

function without(object: KubeObject, field: string): KubeObject {
  const metadata = Object.entries(object.metadata ?? {}).filter(([name]) => name !== field);
  return { ...object, metadata: Object.fromEntries(metadata) };
}

/** The events that are due. An update of nothing but `managedFields` is no change. */
function changesIn(recording: Recorded[]): Change[] {
  const contents = new Map<string | undefined, KubeObject>();
  return recording.flatMap(({ resource, type, object: sent }) => {
    const object = without(sent, "managedFields");
    const [before, content] = [contents.get(object.metadata?.uid), without(object, "resourceVersion")];
    contents.set(object.metadata?.uid, content);
    return type === "MODIFIED" && isDeepStrictEqual(before, content) ? [] : [{ resource, type: TYPES[type], object }];
  });
}

/** Order holds within a watch, and not between them. */
function checkChanges(found: Change[], due: Change[]) {
  strictEqual(found.length, due.length, "events were dropped or repeated");
  const byWatch = (changes: Change[]) => changes.toSorted((a, b) => a.resource.localeCompare(b.resource));
  const expected = byWatch(due);
  for (const [index, change] of byWatch(found).entries()) deepStrictEqual(change, expected[index]);
}

/** How many events of one kind come together, on average. */
const runLength = (changes: Change[]) =>
  changes.length / changes.filter(({ resource }, index) => resource !== changes[index - 1]?.resource).length;

function store(recording: Recorded[]) {
  return closing(startReplay(), (replay) =>
    closing(deployMetered(), async (deployment) => {
      const { path, status, history } = await registerServer(deployment, replay.url);
      const reading = async () => ({ ...(await status()).storage, ...(await deployment.meter()) });
      for (const resource of Object.keys(COLLECTIONS)) {
        await deployment.call("PUT", `${path}/watches/${resource}`, { resource });
      }
      await until("the first lists", async () => (await status()).phase === "live");

      const before = await reading();
      await replay.play(recording, EVERY_MS);
      const { heartbeats } = await deployment.meter();
      await settle();
      await until("two heartbeats", async () => (await deployment.meter()).heartbeats >= heartbeats + 2, 250);
      const after = await reading();

      const found: Change[] = await Array.fromAsync(history(), ({ source, type, data }) => ({
        resource: source.split("/").at(-1),
        type: type.split(".").at(-1),
        object: data.object,
      }));
      return { before, after, found };
    }),
  );
}

export async function history(run: Run): Promise<Findings> {
  const all = await recordedRollouts();
  const recording = all.slice(0, run.size(all.length));
  const due = changesIn(recording);
  const { before, after, found } = await store(recording);
  checkChanges(found, due);
  const each = (name: string) => (after[name] - before[name]) / due.length;
  const plain = due.reduce((sum, { object }) => sum + JSON.stringify(object).length, 0) / due.length;
  return [
    {
      measure: `History, bytes an event, on ${figure(due.length)} events of rollouts`,
      watchpost: each("historyBytes"),
    },
    { measure: "The same by the growth of the database, current objects included", watchpost: each("bytes") },
    { measure: `Rows written to store each, ${EVERY_MS} ms apart, with no webhook`, watchpost: each("written") },
    [
      `An object of the rollouts averages ${figure(plain)} bytes without \`managedFields\`.`,
      `Events of one kind come ${figure(runLength(due))} in a row in the recording, and ${figure(runLength(found))} in the log.`,
    ].join("\n"),
  ];
}
