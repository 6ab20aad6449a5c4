import { expect, it } from "vitest";
import { describeReal } from "../support/real-cluster.ts";
import { configMapsIn, setStage, useClusterAndWorker } from "./stage.ts";

// The first needs no restart: with an etcd that cannot report its progress, it is what the default flags give.
const OUTCOMES = [
  { name: "error-event", outcome: "fails with an ERROR event", flags: [], code: 200, paged: true },
  { name: "refused", outcome: "is refused", flags: ["--feature-gates=WatchList=false"], code: 422, paged: true },
  { name: "works", outcome: "works", flags: ["--watch-cache=false"], code: 200, paged: false },
];

describeReal("the first list on a real cluster", () => {
  const shared = useClusterAndWorker();

  it.each(OUTCOMES)("is complete where a streaming list $outcome", async ({ name, flags, code, paged }) => {
    const { cluster } = shared;
    if (flags.length > 0) {
      await cluster.stopApiServer();
      await cluster.startApiServer(flags);
    }
    const maps = await configMapsIn(cluster, name);
    await Promise.all(["a", "b"].map((map) => maps.create(map)));
    const stage = await setStage(shared, name);
    const receiver = await stage.webhook();
    await stage.watch({ resource: "configmaps", namespaces: [name] });
    expect(await stage.cached()).toEqual(["a", "b"]);
    await maps.delete("a");
    await expect.poll(receiver.summary).toEqual([`deleted ${name}/a`]);
    expect((await stage.status()).lastError).toBeNull();

    // Other versions give other outcomes for these flags, and must end in the same state.
    if ((await cluster.request("GET", "/version")).minor !== "34") return;
    const lists = (await stage.requests()).filter(({ kind }) => kind.endsWith("list"));
    expect(lists).toMatchObject([{ kind: "streaming list", code }, ...(paged ? [{ kind: "list", code: 200 }] : [])]);
  });
});
