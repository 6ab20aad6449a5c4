import { expect, onTestFinished } from "vitest";
import { FakeClock, SimulatedApiServer, seededRandom } from "../../../src/testing/index.ts";
import { Machine } from "../machine.ts";

/** A registered cluster on a fake clock, and all that its webhooks post. The test sets up the rest. */
export async function emptyCluster(settings: object = {}, seed = 1) {
  const clock = new FakeClock();
  const server = new SimulatedApiServer({ clock, random: seededRandom(seed) });
  const posted: ReturnType<typeof JSON.parse>[] = [];
  const receiver = { status: 200 };
  const newMachine = () => {
    const made = new Machine(clock, seededRandom(seed++), async (url, init) => {
      if (init.method !== "POST") return server.fetch(url, init);
      posted.push(JSON.parse(Buffer.from(init.body as Uint8Array).toString()));
      return new Response(null, receiver);
    });
    onTestFinished(() => {
      made.host.cluster?.stop();
      expect(made.errors).toEqual([]);
    });
    return made;
  };
  const machine = newMachine();
  await machine.host.put("sim", { server: server.connection.server, ...settings });

  /** Moves time on until a request is done. */
  const request = async <T>(work: T | Promise<T>) => {
    let isDone = false;
    void Promise.allSettled([work]).then(() => (isDone = true));
    while (!isDone) await clock.advance(1);
    machine.host.wake();
    return work;
  };
  return { clock, server, machine, posted, receiver, request, newMachine };
}

export const HOOK = { url: "https://receiver.invalid/" };
