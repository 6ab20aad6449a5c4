/** Many kinds and many namespaces: their memory on workerd, and what they ask of Cloudflare while nothing happens. */
import { serveFetch } from "../../../src/serve/http-bridge.ts";
import { FakeClock, SimulatedApiServer } from "../../../src/testing/index.ts";
import { Machine } from "../../simulation/machine.ts";
import { noise } from "../../support/objects.ts";
import { startReceiver } from "../../support/receiver.ts";
import { type Findings, figure, table } from "../report.ts";
import { closing, type Run } from "../run.ts";
import { deployCapped, peakMegabytes } from "../subjects/heap.ts";
import { registerServer } from "../subjects/worker.ts";
import { until } from "../timing.ts";

const SET = "*.example.com";
const HOUR_MS = 3_600_000;
const range = (count: number, prefix: string) => Array.from({ length: count }, (_, n) => `${prefix}${n}x`);

interface Shape {
  title: string;
  kinds: number;
  namespaces: number;
  by?: "name" | "label";
}

const ONE: Shape = { title: "one kind", kinds: 1, namespaces: 1 };
const BY_LABEL: Shape = { title: "5 kinds in 1,000 namespaces by label", kinds: 5, namespaces: 1000, by: "label" };
const BY_NAME: Shape = { title: "5 kinds in 200 namespaces by name", kinds: 5, namespaces: 200, by: "name" };

function build(server: SimulatedApiServer, shape: Shape) {
  const [kinds, namespaces] = [range(shape.kinds, "Kind"), range(shape.namespaces, "team-")];
  for (const kind of kinds) server.install({ kind });
  for (const name of namespaces) server.create({ kind: "Namespace", metadata: { name, labels: { watched: "yes" } } });
  const reach = { name: { namespaces }, label: { namespaceSelector: "watched=yes" }, all: {} }[shape.by ?? "all"];
  return { kinds, namespaces, settings: { resource: SET, ...reach } };
}

function memoryOf(shape: Shape, objects: number): Promise<Findings> {
  return closing(deployCapped(), async (deployment) => {
    const server = new SimulatedApiServer();
    const { kinds, namespaces, settings } = build(server, shape);
    const writeAll = (round: number) => {
      for (let n = 0; n < objects; n++) {
        const namespace = namespaces[Math.floor(n / kinds.length) % namespaces.length];
        server.apply({
          kind: kinds[n % kinds.length],
          metadata: { namespace, name: `o-${n}` },
          spec: { round, text: noise(n, 1800) },
        });
      }
    };
    writeAll(1);
    const [api, receiver] = await Promise.all([serveFetch(server.handle), startReceiver()]);
    const { path, status } = await registerServer(deployment, api.url);
    const delivered = (count: number) =>
      until(`${count} events`, async () => {
        receiver.requests.length = receiver.events.length = 0;
        return (await status("/webhooks/hook")).delivered >= count;
      });
    const { url, secret } = receiver;
    const steps = {
      "listing and delivering": async () => {
        await deployment.call("PUT", `${path}/webhooks/hook`, {
          url,
          secret,
          watches: ["all"],
          existing: true,
          batch: 100,
        });
        await deployment.call("PUT", `${path}/watches/all`, settings);
        await delivered(objects + kinds.length);
      },
      "a change to each": async () => {
        await until("every stream", async () => (await status()).phase === "live");
        writeAll(2);
        await delivered(2 * objects + kinds.length);
      },
    };
    const findings: Findings = [];
    for (const [name, step] of Object.entries(steps)) {
      const measure = `Peak memory, ${figure(objects)} objects of ${shape.title}: ${name}`;
      findings.push({
        measure,
        unit: "MB",
        watchpost: await peakMegabytes(deployment, step),
      });
    }
    await deployment.worker.stop();
    await Promise.all([api.close(), receiver.close()]);
    return findings;
  });
}

export async function sets(run: Run): Promise<Findings> {
  const shapes: Shape[] = [
    { title: "200 kinds", kinds: 200, namespaces: 20 },
    { title: "200 kinds in 1,000 namespaces by label", kinds: 200, namespaces: 1000, by: "label" },
    BY_NAME,
    { title: "6 kinds in 250 namespaces by name", kinds: 6, namespaces: 250, by: "name" },
  ];
  const findings: Findings = [];
  for (const shape of shapes) findings.push(...(await memoryOf(shape, run.size(20_000))));
  return findings;
}

/** On the simulation's Durable Object, with a fake clock and the free plan's 50 subrequests for each invocation. */
async function idleDayOf(shape: Shape) {
  const clock = new FakeClock();
  const server = new SimulatedApiServer({ clock });
  const { settings } = build(server, shape);
  const machine = new Machine(clock, Math.random, server.fetch);
  machine.subrequestLimit = 50;
  await machine.host.put("sim", { server: server.connection.server });
  await machine.cluster.watches.put("all", shape === ONE ? { resource: "configmaps" } : settings);
  machine.cluster.scheduler.wakeWithin();
  let requests = 0;
  const pass = async (ms: number) => {
    // As in any cluster, something that is not watched keeps moving the version.
    for (let left = ms; left > 0; left -= 10_000) {
      server.apply({ kind: "Secret", metadata: { name: "lease" }, data: { at: `${clock.now()}` } });
      await clock.advance(10_000);
      requests += server.requests.splice(0).length;
    }
  };
  const counts = () => [requests, machine.alarms, machine.rowsWritten + machine.alarms];
  await pass(HOUR_MS / 6);
  const before = counts();
  // One period of the relists.
  await pass(6 * HOUR_MS);
  const day = counts().map((count, index) => figure((count - before[index]) * 4));
  if (machine.cluster.watches.all().some(({ status }) => !status.synced))
    throw new Error(`${shape.title} is not synced`);
  machine.cluster.stop();
  return [shape.title, ...day];
}

export async function setCosts(): Promise<Findings> {
  const kinds = (count: number): Shape => ({ title: `a set of ${count} kinds`, kinds: count, namespaces: 1 });
  const rows = [];
  for (const shape of [ONE, kinds(20), kinds(60), kinds(200), BY_LABEL, BY_NAME]) rows.push(await idleDayOf(shape));
  return [
    "### An idle day, scaled up from six hours",
    table(["Watching", "Subrequests", "Alarms", "Rows written"], rows),
  ];
}
