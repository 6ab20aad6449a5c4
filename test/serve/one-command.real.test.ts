import { readFileSync, writeFileSync } from "node:fs";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { parse } from "yaml";
import { RULE_NAMES } from "../../src/preset/index.ts";
import { serveFetch } from "../../src/serve/http-bridge.ts";
import { commandFor } from "../cli/run.ts";
import { item } from "../support/handles.ts";
import { type Cluster, describeReal, startCluster } from "../support/real-cluster.ts";
import { spawnServe } from "../support/worker.ts";

describeReal("from a kubeconfig to a first alert", () => {
  let [dev, staging]: Cluster[] = [];
  let env: Record<string, string | undefined>;
  beforeAll(async () => {
    [dev, staging] = await Promise.all(
      [true, false].map((controllers) => startCluster({ controllers, ownAuthority: true })),
    );
    const entries = Object.entries({ dev, staging, down: staging }).map(([name, { kubeconfig }]) => {
      const { clusters, users } = parse(readFileSync(kubeconfig, "utf8"));
      const cluster = { ...clusters[0].cluster, ...(name === "down" && { server: "https://127.0.0.1:1" }) };
      return { name, cluster, user: users[0].user, context: { cluster: name, user: name } };
    });
    const section = (field: string) => entries.map((entry) => ({ name: entry.name, [field]: entry[field] }));
    env = { KUBECONFIG: `${dev.kubeconfig}.all`, NODE_EXTRA_CA_CERTS: undefined };
    writeFileSync(
      env.KUBECONFIG,
      JSON.stringify({ clusters: section("cluster"), users: section("user"), contexts: section("context") }),
    );
  });
  afterAll(() => Promise.all([dev?.close(), staging?.close()]));

  it("takes the README's one command, which changes nothing the second time", async () => {
    const messages: string[] = [];
    const slack = await serveFetch(async (request) => new Response(`${messages.push((await request.json()).text)}`));
    onTestFinished(slack.close);
    const [, words] = /^watchpost serve (.*--preset.*)$/m.exec(readFileSync("README.md", "utf8"));
    const args = words.split(" ").map((word) => word.replace('"$SLACK_URL"', slack.url));
    const served = await spawnServe({ args, env });
    onTestFinished(served.close);
    expect(served.output()).toMatch(
      /records every kind but secrets and leases\. It has 11 alerts, sent to slack.*dashboard.*watchpost status/s,
    );
    await item(served, "/v1/clusters/dev/watches/all").reaches({ phase: "live" });

    // No kubelet runs, so the real controller finds that this makes no progress.
    await dev.kubectl("create", "deployment", "web", "--image=example.com/web");
    await dev.kubectl("patch", "deployment", "web", "-p", '{"spec":{"progressDeadlineSeconds":1}}');
    await expect.poll(() => messages).toEqual([expect.stringMatching(/Firing.*stuck-rollout.*default\/web/)]);
    const watchpost = commandFor(served);
    expect((await watchpost(["get", "deploy", "-n", "default"])).stdout).toMatch(/web +0\/1/);

    await item(served, "/v1/clusters/dev/alerts/crash-loop").patch({ forSeconds: 60 });
    const exported = (await watchpost(["export"])).stdout;
    expect(parse(exported).clusters.dev.alerts).toEqual({
      ...Object.fromEntries(RULE_NAMES.map((rule) => [rule, { rule }])),
      "crash-loop": { rule: "crash-loop", forSeconds: 60 },
    });
    await served.close();
    const again = await spawnServe({ args, env, dataDir: served.dataDir });
    onTestFinished(again.close);
    await item(again, "/v1/clusters/dev/alerts/stuck-rollout").reaches({ phase: "active", firing: 1 });
    expect([(await commandFor(again)(["export"])).stdout, messages.length]).toEqual([exported, 1]);
  });

  it("records several contexts, each with its own authority and credentials, beside one that is down", async () => {
    const served = await spawnServe({ args: ["--context", "down,dev,staging", "--preset", "recommended"], env });
    onTestFinished(served.close);
    await staging.kubectl("create", "configmap", "only-here");
    for (const name of ["dev", "staging"]) await item(served, `/v1/clusters/${name}`).reaches({ phase: "live" });
    await item(served, "/v1/clusters/down").reaches({ phase: "retrying", lastError: { reason: "Unreachable" } });
    const { stdout, stderr } = await commandFor(served)(["get", "cm", "default/only-here", "--all-clusters"]);
    expect([stdout, stderr]).toEqual([
      expect.stringMatching(/^.*\nstaging +default +only-here.*\n$/),
      expect.stringContaining("cluster down is left out"),
    ]);
    await item(served, "/v1/clusters/down/alerts/crash-loop").reaches({ phase: "waiting", missingWatch: false });
    const doctor = await commandFor(served)(["doctor", "down"]);
    expect(doctor.stdout).toMatch(/warn +alert crash-loop and 10 others: It cannot fire.*\n1 problem, /s);

    await served.close();
    const fewer = await spawnServe({ args: ["--context", "staging"], env, dataDir: served.dataDir });
    onTestFinished(fewer.close);
    expect(fewer.output()).toMatch(/Cluster "dev" is not recorded.*watchpost history -c staging\n/s);
    expect(fewer.output()).not.toContain("KUBECONFIG_CLUSTER_staging");
    await item(fewer, "/v1/clusters/dev/watches/all.pods").reaches({ phase: "retrying" });
    expect((await commandFor(fewer)(["status", "dev"])).stdout).not.toContain("dev/all.");
  });

  it.for([
    ["--context dev,prod", /no context "prod". Its contexts: dev, staging, down/],
    ["--context dev --preset full", /Allowed choices are recommended/],
    ["--context dev,staging --name one", /--name names one cluster/],
    ["--preset recommended", /Give --kubeconfig, --context or --in-cluster/],
    ["--context dev --slack hooks.example.com/secret", /--slack: url: must be a full URL/],
  ])("refuses %s", ([args, error]) => expect(spawnServe({ args: args.split(" "), env })).rejects.toThrow(error));
});
