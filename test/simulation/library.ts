import { createInformer } from "../../src/index.ts";
import { Judge } from "./judge.ts";
import type { World } from "./world.ts";

/** Runs the library's informer beside the Worker, under the same faults and the same judge. Returns its last check. */
export function runLibrary({ server, clock, dice, truth, fail, trace }: World) {
  const { scope } = truth;
  const informer = createInformer({
    ...{ connection: server.connection, resource: "configmaps", ...scope, clock, random: dice.random },
    transform: (object) => ({ ...object, metadata: { ...object.metadata, annotations: undefined } }),
  });
  const judge = new Judge(truth, (guarantee, what) => fail(guarantee, `library: ${what}`));
  const judged = new WeakSet<object>();
  const handle = (event) => {
    const { object, oldObject, key } = event;
    if (!judged.has(event)) {
      const seen = { ...event, uid: object.metadata.uid, n: object.data.n, oldN: oldObject?.data.n };
      const cached = informer.get(key);
      trace(`library <- ${event.type} ${key} n=${seen.n} ${event.cause}`);
      judge.check(seen, true);
      judge.checkCache(seen, cached && { uid: cached.metadata.uid, n: cached.data.n });
    }
    judged.add(event);
    if (dice.chance(0.1)) throw new Error("a handler fails");
  };
  for (const type of ["added", "updated", "deleted"]) informer.on(type, handle);
  informer.on("error", () => {});
  void informer.start();

  const cached = () =>
    informer
      .list()
      .map(({ metadata: m, data }) => `${m.namespace}/${m.name} ${m.uid} ${data.n}`)
      .sort();
  return {
    hasConverged: () =>
      informer.status.synced && informer.status.pending === 0 && `${cached()}` === `${truth.expected(scope)}`,
    stop: () => informer.stop(),
  };
}
