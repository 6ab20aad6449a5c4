import { describe, expect, it } from "vitest";
import { defaultsOf, PRESETS } from "../../../../src/preset/index.ts";
import { HOOK } from "../empty-cluster.ts";
import { Pod } from "./pod.ts";
import { bareStage, type Json, ownedBy, type Stage } from "./stage.ts";

const { all } = PRESETS.recommended.watches;
const level = ({ server }: Stage, value: string, name = "a") =>
  server.apply({ kind: "ConfigMap", metadata: { name }, data: { level: value } });

describe("an alert about changes", () => {
  const RAISED = {
    watch: "main",
    when: 'object.data.level > oldObject.?data.level.orValue("9")',
    resolveSeconds: 60,
  };
  const PAIR = ["firing raised a", "resolved raised a"];

  async function raising() {
    const stage = await bareStage();
    level(stage, "1");
    await stage.putWatch("main", { resource: "configmaps" });
    await stage.putAlert("raised", RAISED);
    await stage.seconds(5);
    return stage;
  }

  it("resolves resolveSeconds after the last such change, whatever else changes", async () => {
    const stage = await raising();
    for (const value of ["2", "3", "1"]) {
      level(stage, value);
      await stage.seconds(29);
    }
    expect(stage.said()).toEqual(["firing raised a"]);
    await stage.seconds(3);
    expect(stage.said()).toEqual(PAIR);
  });

  it("fires once and resolves once, whichever commit Watchpost dies at", async () => {
    for (let commit = 1, hasCrashed = true; hasCrashed; commit++) {
      const stage = await raising();
      const { lapses } = stage.machine;
      stage.machine.commitsUntilCrash = commit;
      level(stage, "2");
      level(stage, "1");
      await stage.seconds(70);
      stage.machine.spare();
      await stage.seconds(70);
      hasCrashed = stage.machine.lapses > lapses;
      expect(stage.said(), `commit ${commit}`).toEqual(PAIR);
      expect(hasCrashed || commit > 4).toBe(true);
    }
  });

  it("loses no change that it had yet to read when its settings change, and repeats none", async () => {
    const stage = await raising();
    const cached = () => stage.machine.cluster.watches.get("main").status.resourceVersion;
    // After the first of these the alerts pause, to let a burst go first.
    for (const name of ["b", "a"]) {
      const { resourceVersion } = level(stage, "2", name).metadata;
      while (cached() !== resourceVersion) await stage.clock.advance(1);
    }
    expect(stage.machine.cluster.alerts.get("raised").status.firing).toBe(0);
    await stage.putAlert("raised", { ...RAISED, when: `${RAISED.when} && true` });
    await stage.seconds(30);
    await stage.putAlert("raised", { ...RAISED, groupBy: '"all"' });
    await stage.seconds(31);
    expect(stage.said()).toEqual(PAIR);
  });

  it("takes over from a condition on states, and ends what that had firing", async () => {
    const stage = await raising();
    await stage.putAlert("raised", { watch: "main", when: "true" });
    await stage.seconds(5);
    await stage.putAlert("raised", RAISED);
    await stage.seconds(61);
    expect(stage.said()).toEqual(PAIR);
  });

  it("ends as unwatched when its watch is deleted, and takes the first list of a new one for no change", async () => {
    const stage = await raising();
    level(stage, "2");
    await stage.seconds(5);
    await stage.request(stage.machine.cluster.watches.delete("main"));
    level(stage, "3");
    await stage.seconds(60);
    await stage.putWatch("main", { resource: "configmaps" });
    await stage.seconds(60);
    expect(stage.said()).toEqual(PAIR);
    expect(stage.posted[1].data.cause).toBe("unwatched");
  });
});

it("judges objects again when their ownerObject changes, in another watch and after a restart", async () => {
  const stage = await bareStage();
  const web = stage.server.create({ kind: "Deployment", metadata: { name: "web" }, spec: {} });
  const set = stage.server.create({ kind: "ReplicaSet", metadata: { name: "web-1", ...ownedBy(web) } });
  new Pod(stage, "web-1-a", { metadata: ownedBy(set) });
  new Pod(stage, "web-alone");
  await stage.putWatch("all", all);
  await stage.putAlert("paused", { watch: "pods", when: "ownerObject.?spec.paused.orValue(false)" });
  const said = [];
  for (const paused of [true, false]) {
    await stage.seconds(5);
    stage.machine.crash();
    await stage.seconds(30);
    stage.server.patch("deployments", "default/web", { spec: { paused } });
    await stage.seconds(1);
    said.push(stage.said());
  }
  expect(said).toEqual([["firing paused web"], ["firing paused web", "resolved paused web"]]);
});

describe("an alert with a rule", () => {
  async function pulling(settings: object = {}) {
    const stage = await bareStage();
    const pod = new Pod(stage, "api").create().wait("ImagePullBackOff");
    await stage.putWatch("pods", { resource: "pods" });
    await stage.putAlert("mine", { rule: "image-pull", forSeconds: 5, resolveSeconds: 0, ...settings });
    await stage.seconds(10);
    return { ...stage, pod, alert: () => stage.machine.cluster.alerts.get("mine") };
  }

  /** Restarts on what a release with another version of the rule would have stored. */
  async function upgrade({ machine, seconds }: Stage, change: (record: Json) => void) {
    machine.restartWith((db) => {
      const record = JSON.parse(String(db.prepare("SELECT value FROM records WHERE kind = 'alert'").get()?.value));
      change(record);
      db.prepare("UPDATE records SET value = ? WHERE kind = 'alert'").run(JSON.stringify(record));
    });
    await seconds(40);
  }

  it("follows a changed rule after a restart, keeps its own settings, and goes on firing", async () => {
    const stage = await pulling({ severity: "info" });
    await upgrade(stage, ({ settings }) => Object.assign(settings, { when: "false", summary: "Old" }));
    const own = { rule: "image-pull", forSeconds: 5, resolveSeconds: 0, severity: "info" };
    expect(stage.alert().settings).toEqual({ ...defaultsOf("image-pull"), ...own });
    expect(stage.said()).toEqual(["firing mine api"]);
  });

  it("keeps the former rule, and says so, if the new one refuses its own settings", async () => {
    const stage = await pulling();
    await upgrade(stage, ({ settings, own }) =>
      [settings, own].map((each) => Object.assign(each, { rule: "oom-kill" })),
    );
    expect(stage.alert().status).toMatchObject({
      phase: "active",
      lastError: { message: expect.stringMatching(/former version of its rule.*forSeconds/) },
    });
    stage.pod.start();
    await stage.seconds(1);
    expect(stage.said()).toEqual(["firing mine api", "resolved mine api"]);
  });

  it.for(["after it", "with it", "with it, out of contact"])(
    "goes on firing when a set takes over from its watch, which is deleted %s",
    async (when) => {
      const stage = await pulling();
      if (when.endsWith("contact")) stage.server.down();
      await stage.putWatch("all", all);
      if (when === "after it") await stage.seconds(10);
      await stage.request(stage.machine.cluster.watches.delete("pods"));
      await stage.seconds(60);
      stage.server.up();
      await stage.seconds(60);
      expect(stage.alert().status).toMatchObject({ phase: "active", firing: 1, watches: ["all.pods"] });
      expect(stage.said()).toEqual(["firing mine api"]);
      stage.pod.start();
      await stage.seconds(1);
      expect(stage.posted.map(({ data }) => data.cause)).toEqual([undefined, "cleared"]);
    },
  );

  it("stays with its watch for as long as a fuller one cannot be listed", async () => {
    const stage = await pulling();
    stage.server.fail({ resource: "pods" }, { type: "status", status: 403 }, { times: Infinity });
    await stage.putWatch("every-pod", { resource: "pods" });
    await stage.seconds(10);
    stage.pod.start();
    await stage.seconds(1);
    expect(stage.said()).toEqual(["firing mine api", "resolved mine api"]);
  });
});

describe("a resource's name", () => {
  async function nameIt(stage: Stage, name: string) {
    await stage.request(stage.machine.cluster.webhooks.put("copy", { ...HOOK, watches: [name] }));
    await stage.putAlert("high", { watch: name, when: 'object.data.level == "9"' });
  }
  const got = ({ posted }: Stage) =>
    posted
      .map(({ type, source, data }) => `${type.split(".").at(-1)} ${data.watch ?? source.split("/").at(-1)}`)
      .sort();

  it.for(["before", "after"])("finds the member for a webhook and an alert made %s the set found it", async (when) => {
    const stage = await bareStage();
    if (when === "before") await nameIt(stage, "cm");
    await stage.putWatch("all", all);
    await stage.seconds(5);
    if (when === "after") await nameIt(stage, "cm");
    level(stage, "9");
    await stage.seconds(5);
    expect(got(stage)).toEqual(["added all.configmaps", "firing all.configmaps"]);
  });

  it("is never taken for the name of a deleted watch, which may have held less", async () => {
    const stage = await bareStage();
    await stage.putWatch("configmaps", { resource: "configmaps", namespaces: ["shop"] });
    await stage.putWatch("all", all);
    await nameIt(stage, "configmaps");
    await stage.seconds(5);
    await stage.request(stage.machine.cluster.watches.delete("configmaps"));
    stage.machine.crash();
    await stage.seconds(60);
    await nameIt(stage, "configmaps");
    level(stage, "9");
    await stage.seconds(60);
    expect(got(stage)).toEqual([]);
    expect(stage.machine.cluster.alerts.get("high").status.missingWatch).toBe(true);
  });
});
