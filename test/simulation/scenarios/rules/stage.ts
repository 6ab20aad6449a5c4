import { expect, onTestFinished } from "vitest";
import { PRESETS } from "../../../../src/preset/index.ts";
import { emptyCluster, HOOK } from "../empty-cluster.ts";

export type Json = ReturnType<typeof JSON.parse>;
export type Stage = Awaited<ReturnType<typeof bareStage>>;

const KINDS = {
  apps: ["ReplicaSet", "StatefulSet", "DaemonSet"],
  batch: ["Job", "CronJob"],
  "": ["PersistentVolumeClaim"],
};

export function ownedBy({ apiVersion, kind, metadata: { name, uid } }: Json) {
  return { ownerReferences: [{ apiVersion, kind, name, uid, controller: true }] };
}

/** A cluster with the kinds that the rules judge, and a webhook for every alert. No expression may fail in it. */
export async function bareStage() {
  const empty = await emptyCluster();
  const { clock, server, machine, posted, request } = empty;
  for (const [group, kinds] of Object.entries(KINDS)) {
    for (const kind of kinds) server.install({ kind, group, builtIn: true });
  }
  await request(machine.cluster.webhooks.put("pager", { ...HOOK, alerts: ["*"] }));
  onTestFinished(() => {
    for (const { status } of machine.cluster.alerts.all()) expect(status.errors, status.lastError?.message).toBe(0);
  });
  return {
    ...empty,
    putWatch: (name: string, settings: object) => request(machine.cluster.watches.put(name, settings)),
    putAlert: (name: string, settings: object) => request(machine.cluster.alerts.put(name, settings)),
    seconds: (count: number) => clock.advance(count * 1000),
    minutes: (count: number) => clock.advance(count * 60_000),
    /** As Kubernetes writes a time, which is to the second. */
    time: (secondsAhead = 0) => `${new Date(clock.now() + secondsAhead * 1000).toISOString().slice(0, 19)}Z`,
    /** Such as "firing crash-loop web". An event that came twice counts once. */
    said: () =>
      [...new Map(posted.map((event) => [event.id, event])).values()].map(
        ({ type, data }) => `${type.split(".").at(-1)} ${data.alert} ${data.owner.name}`,
      ),
  };
}

/** The same with the preset. What `prepare` makes is there before Watchpost first looks. */
export async function presetStage(prepare?: (stage: Stage) => unknown) {
  const stage = await bareStage();
  const { watches, alerts } = PRESETS.recommended;
  await prepare?.(stage);
  await stage.putWatch("all", watches.all);
  for (const [name, settings] of Object.entries(alerts)) await stage.putAlert(name, settings);
  await stage.seconds(10);
  expect(stage.machine.cluster.alerts.all().filter(({ status }) => status.phase !== "active")).toEqual([]);
  return stage;
}
