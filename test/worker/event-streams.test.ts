import { once } from "node:events";
import { get, type IncomingMessage } from "node:http";
import { expect } from "vitest";
import { follow } from "../support/event-stream.ts";
import { eventually } from "../support/handles.ts";
import { configMap, names, pod } from "../support/objects.ts";
import { test } from "../support/scenario.ts";
import { TEST_TOKEN } from "../support/worker.ts";

const MOST_STREAMS = 100;
const HEADERS = { authorization: `Bearer ${TEST_TOKEN}`, accept: "text/event-stream" };
/** Enough of the large object to fill the sockets' buffers, which take megabytes. */
const UPDATES = 16;
const text = "x".repeat(900_000);

const streamOf = (worker, cluster, query = "") => `${worker.url}${cluster.path}/events?${query}`;
const writeLarge = (k8s, n) => k8s.apply(configMap("large", { data: { text, n: `${n}` } }));

/** Opens a stream on a connection of its own, and reads nothing but the headers. */
async function open(url: string): Promise<IncomingMessage> {
  const [response] = await once(get(url, { headers: HEADERS, agent: false }), "response");
  return response.on("error", () => {});
}

async function stall(url: string, onTestFinished) {
  const stalled = await Promise.all(names(12).map(() => open(url)));
  onTestFinished(() => {
    for (const response of stalled) response.destroy();
  });
  expect(stalled.map(({ statusCode }) => statusCode)).toEqual(Array(12).fill(200));
}

test("gives a client every event while others have stopped reading", async ({
  worker,
  cluster,
  k8s,
  onTestFinished,
}) => {
  await cluster.watch({ resource: "configmaps" });
  await stall(streamOf(worker, cluster), onTestFinished);
  const healthy = await follow(streamOf(worker, cluster));
  onTestFinished(healthy.leave);
  for (let n = 0; n < UPDATES; n++) {
    writeLarge(k8s, n);
    await eventually(() => expect(healthy.messages.length).toBe(n + 1));
  }
  expect(healthy.messages.map(({ event }) => Number(event.data.object.data.n))).toEqual([...Array(UPDATES).keys()]);
});

test("serves a new client while others have stopped in the middle of history", async ({
  worker,
  cluster,
  k8s,
  onTestFinished,
}) => {
  const watch = await cluster.watch({ resource: "configmaps" });
  await watch.caches(
    names(UPDATES)
      .map((n) => writeLarge(k8s, n))
      .at(-1),
  );
  await stall(streamOf(worker, cluster, "after=0"), onTestFinished);

  const newcomer = await follow(streamOf(worker, cluster, "after=0"));
  onTestFinished(newcomer.leave);
  await eventually(() => expect(newcomer.messages.length).toBe(UPDATES));
});

test.for([
  ["closes its connection", (response) => response.destroy()],
  ["resets its connection", (response) => response.socket.resetAndDestroy()],
])("serves any number of streams in turn, when each client %s", async ([, leave], { worker, cluster }) => {
  let refused = 0;
  for (const _ of names(MOST_STREAMS + 30)) {
    const response = await open(streamOf(worker, cluster));
    if (response.statusCode !== 200) refused++;
    leave(response);
  }
  expect(refused).toBe(0);
});

test("frees the places of closed streams alone, and keeps the limit on open ones", async ({
  worker,
  cluster,
  k8s,
  onTestFinished,
}) => {
  await cluster.watch();
  const url = streamOf(worker, cluster);
  const staying = [];
  onTestFinished(() => {
    for (const stream of staying) stream.leave();
  });
  while (staying.length < MOST_STREAMS - 20) staying.push(await follow(url));
  const statuses = new Set();
  for (const _ of names(40)) {
    const response = await open(url);
    statuses.add(response.statusCode);
    response.destroy();
  }
  expect([...statuses]).toEqual([200]);

  // The Worker may hear of the last close after the next request.
  while (staying.length < MOST_STREAMS) {
    await eventually(async () => {
      const stream = await follow(url);
      expect(stream.response.status).toBe(200);
      staying.push(stream);
    });
  }
  expect((await follow(url)).response.status).toBe(503);
  k8s.create(pod("web"));
  await Promise.all(staying.map((stream) => stream.shows("added web")));
});
