import { onTestFinished, vi } from "vitest";
import { createInformer } from "../../src/index.ts";
import { FakeClock, SimulatedApiServer, seededRandom } from "../../src/testing/index.ts";

export const MINUTE = 60_000;

/** As in `added web-0`. The default namespace is left out. */
export const summarize = ({ type, key }) => `${type} ${key.replace(/^default\//, "")}`;

/** A simulated server on a fake clock, and informers on it that stop with the test. */
export function setStage(serverOptions = {}) {
  const clock = new FakeClock();
  const server = new SimulatedApiServer({ clock, random: seededRandom(1), ...serverOptions });
  const common = { connection: server.connection, clock, random: seededRandom(2) };

  /** An informer, on pods unless told, that records what it is given. `take()` sums up the events since its last call. */
  function observe(options = {}) {
    const informer = createInformer({ ...common, resource: "pods", ...options });
    const events = [];
    const errors = [];
    for (const type of ["added", "updated", "deleted"]) informer.on(type, (event) => events.push(event));
    informer.on("error", (error) => errors.push(error));
    onTestFinished(informer.stop);
    let taken = 0;
    const take = () => {
      const fresh = events.slice(taken);
      taken = events.length;
      return fresh.map(summarize);
    };
    return { informer, events, errors, take };
  }

  return {
    clock,
    server,
    common,
    observe,
    /** Like `observe`, but running for a while, and with the first list's events forgotten. */
    async running(options = {}) {
      const observed = observe(options);
      await observed.informer.start();
      await clock.advance(2000);
      observed.events.length = 0;
      return observed;
    },
    /** Makes changes that no watch can learn of, and waits for the clients to come back. */
    async outage(change = () => {}) {
      server.down();
      change();
      server.create({ kind: "Node", metadata: { name: `node-${server.resourceVersion}` } });
      server.compact();
      server.up();
      await clock.advance(MINUTE);
    },
    /** Requests for a whole list, paged or streamed, without the one-item probes of the server's version. */
    lists: () => server.requests.filter(isList),
  };
}

/** `crash()` gives what a process that was killed just now would find. */
export function memoryCheckpoint(text = undefined) {
  return {
    load: async () => text && JSON.parse(text),
    save: vi.fn(async (state) => {
      text = JSON.stringify(state);
    }),
    crash: () => memoryCheckpoint(text),
  };
}

export const isList = ({ verb, query, page }) =>
  Boolean(query.sendInitialEvents) || (verb === "list" && page === 1 && query.limit !== "1");
export const isWatch = ({ verb, query }) => verb === "watch" && !query.sendInitialEvents;
export const namesOf = (objects) => objects.map(({ metadata }) => metadata.name).sort();
