import { expect, vi } from "vitest";
import { summarize } from "./objects.ts";
import type { ReceivedEvent, Receiver } from "./receiver.ts";
import type { TestWorker } from "./worker.ts";

/** Repeats `check` until it does not throw. Unlike `expect.poll`, it serves tests that run at the same time. */
export const eventually = <T>(check: () => T | Promise<T>, timeout = 40_000) =>
  vi.waitFor(check, { timeout, interval: 30 });

/** A cluster, watch or webhook of the HTTP API. `request` gives any answer; the rest demand success and give the body. */
export function item(worker: TestWorker, path: string) {
  const request = (method: string, tail = "", body?: unknown, headers?: Record<string, string>) =>
    worker.api(method, path + tail, body, headers);
  const call = async (method: string, tail = "", body?: unknown) => {
    const answer = await request(method, tail, body);
    if (answer.status >= 300) throw new Error(`${method} ${path}${tail} answered ${answer.status}: ${answer.text}`);
    return answer.body;
  };
  const status = async () => (await call("GET")).status;
  return {
    path,
    request,
    status,
    get: (tail = "") => call("GET", tail),
    post: (tail: string) => call("POST", tail),
    put: (settings: unknown) => call("PUT", "", settings),
    patch: (changes: unknown) => call("PATCH", "", changes),
    delete: (tail = "") => call("DELETE", tail),
    /** Waits for a status with these fields, and gives it. */
    reaches: (fields: object) =>
      eventually(async () => {
        const now = await status();
        expect(now).toMatchObject(fields);
        return now;
      }),
  };
}

export function watchHandle(worker: TestWorker, path: string) {
  const watch = item(worker, path);
  const objects = async (query: Record<string, string> = {}) => watch.get(`/objects?${new URLSearchParams(query)}`);
  return {
    ...watch,
    objects,
    names: async (query?: Record<string, string>) => (await objects(query)).items.map((o) => o.metadata.name),
    /** Waits until the cache has this version of an object. */
    caches: ({ metadata: { namespace, name, resourceVersion } }) =>
      eventually(async () => {
        const cached = await watch.get(`/objects/${namespace ? `${namespace}/` : ""}${name}`);
        expect(cached.metadata.resourceVersion).toBe(resourceVersion);
        return cached;
      }),
  };
}

export function webhookHandle(worker: TestWorker, path: string, receiver: Receiver) {
  const webhook = item(worker, path);
  return {
    ...webhook,
    receiver,
    /** Waits for as many acknowledged events as are named, demands just those, and gives them. */
    async receives(...expected: string[]) {
      await eventually(() => expect(receiver.events.length).toBeGreaterThanOrEqual(expected.length)).catch(() => {});
      expect(byObject(receiver.events.map(summarize))).toEqual(byObject(expected));
      return expected.map((summary, index) => {
        const earlier = expected.slice(0, index).filter((other) => other === summary).length;
        return receiver.events.filter((event) => summarize(event) === summary)[earlier];
      });
    },
    /** Makes the receiver refuse each request that holds this object, until the returned function is called. */
    rejects(name: string, status = 400) {
      receiver.answer = ({ events }) => (events.some((event) => isAbout(event, name)) ? status : 200);
      return () => {
        receiver.answer = undefined;
      };
    },
    /** Each event of this object that was sent, acknowledged or not. */
    attemptsAt: (name: string) => receiver.requests.flatMap(({ events }) => events).filter((e) => isAbout(e, name)),
    /** The outcome of each retained event of an object, with the setting that left it out. */
    fates: async (name: string) =>
      (await webhook.get(`/explain?subject=default/${name}`)).items.map(({ outcome, setting }) => setting ?? outcome),
  };
}

const isAbout = (event: ReceivedEvent, name: string) => event.subject === `default/${name}`;

/** Order is promised within one object's events only. */
const byObject = (summaries: string[]) => ({ ...Object.groupBy(summaries, (summary) => summary.split(" ")[1] ?? "") });

/** Age is checked at each heartbeat and each change of settings. The second is quicker. */
export const ageOut = (cluster, check) =>
  eventually(async () => {
    await cluster.patch({ historySeconds: 1, historyBytes: 2 ** 29 + (Date.now() % 1e6) });
    await check();
  });

/** A time that is after all that has happened, and before all that will. */
export async function now() {
  await new Promise((resolve) => setTimeout(resolve, 30));
  const time = new Date().toISOString();
  await new Promise((resolve) => setTimeout(resolve, 30));
  return time;
}
