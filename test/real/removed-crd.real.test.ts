import { expect, it } from "vitest";
import { describeReal } from "../support/real-cluster.ts";
import { setStage, useClusterAndWorker } from "./stage.ts";
import { widgetsOf } from "./widgets.ts";

describeReal("a CRD that is removed while the Worker is stopped", () => {
  const shared = useClusterAndWorker();

  it("has its object deleted, and is followed when it is installed again", async () => {
    const widgets = widgetsOf(shared.cluster, "removed.example.com");
    await widgets.install();
    const { metadata } = await widgets.create("last");
    const stage = await setStage(shared, "removed");
    await stage.watch({ resource: widgets.resource });
    const receiver = await stage.webhook();
    await shared.worker.stop();
    await widgets.uninstall();
    await shared.worker.restart();

    await expect.poll(receiver.summary).toEqual(["deleted default/last"]);
    expect(receiver.events[0].data).toMatchObject({
      object: { metadata: { uid: metadata.uid } },
      finalStateUnknown: true,
    });
    expect(await stage.cached()).toEqual([]);

    await widgets.install();
    await widgets.create("next");
    await expect.poll(receiver.summary).toEqual(["deleted default/last", "added default/next"]);
  });
});
