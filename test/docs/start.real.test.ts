/** Runs the start guide's commands in a shell, as they are written. The test stands in for Slack and the kubelet. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { expect, it } from "vitest";
import { freePort } from "../../scripts/cluster/free-port.ts";
import { findClusterProgram, ROOT } from "../../scripts/tools.js";
import { serveFetch } from "../../src/serve/http-bridge.ts";
import { tether } from "../../src/serve/tether.js";
import { startAgentPod } from "../agent/pod.ts";
import { eventually } from "../support/handles.ts";
import { type Cluster, describeReal, startCluster } from "../support/real-cluster.ts";
import { startTestWorker, temporaryFolder } from "../support/worker.ts";

const read = (page: string) => readFileSync(join(ROOT, page), "utf8");
const SECTIONS = read("docs/start.md").split(/^#+ /m);

function blocksOf(heading: string, language = "sh") {
  const section = SECTIONS.find((each) => each.startsWith(`${heading}\n`));
  return Array.from(section.matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\`$`, "gms")), ([, text]) => text);
}

/** Without what differs from one run to the next, and the marks that keep Slack from taking a field's path for a link. */
const shapeOf = (text: string) =>
  text
    .replace(/\d{4}-\d\d-\d\d \d\d:\d\d|\d{16}|web-\w+-\w+/g, "…")
    .replaceAll("\u200b", "")
    .trim();

/** Reports on each pod of the namespace that has no report yet, and gives their images. */
async function runPods(cluster: Cluster) {
  const { items } = await cluster.request("GET", "/api/v1/namespaces/tryout/pods");
  for (const { metadata, spec, status } of items.filter(({ status }) => !status.containerStatuses)) {
    const [{ name, image }] = spec.containers;
    const ready = image === "nginx:1.27";
    const state = ready ? { running: {} } : { waiting: { reason: "ImagePullBackOff" } };
    const conditions = [{ type: "Ready", status: ready ? "True" : "False" }];
    await cluster.request("PATCH", `/api/v1/namespaces/tryout/pods/${metadata.name}/status`, {
      status: {
        phase: ready ? "Running" : status.phase,
        conditions,
        containerStatuses: [{ name, image, ready, state }],
      },
    });
  }
  return items.map(({ spec }) => spec.containers[0].image);
}

describeReal("the start guide", () => {
  it.concurrent.for(["On this machine", "Through the agent"])(
    "leads to an explained alert: %s",
    async (way, { onTestFinished }) => {
      const isLocal = way === "On this machine";
      const messages: string[] = [];
      const [cluster, worker, slack, cwd, port] = await Promise.all([
        startCluster({ controllers: true, ownAuthority: true }),
        isLocal ? undefined : startTestWorker(),
        serveFetch(async (request) => new Response(`${messages.push((await request.json()).text)}`)),
        temporaryFolder(),
        freePort(),
      ]);
      onTestFinished(() => Promise.all([cluster.close(), worker?.close(), slack.close()]));
      writeFileSync(join(cwd, "config"), readFileSync(cluster.kubeconfig, "utf8").replaceAll("throwaway", "dev"));
      const command = `exec "${process.execPath}" "${join(ROOT, "scripts/watchpost.ts")}" "$@"`;
      // Only the port differs from a user's, and that Slack has a private address.
      const options = `if [ "$1" = serve ]; then set -- "$@" --port ${port} --allow-private-urls; fi`;
      writeFileSync(join(cwd, "watchpost"), `#!/bin/sh\n${options}\n${command}\n`, { mode: 0o755 });
      const env = {
        PATH: [cwd, dirname(findClusterProgram("kubectl")), process.env.PATH].join(delimiter),
        HOME: cwd,
        TEST_BUNDLES: process.env.TEST_BUNDLES,
        KUBECONFIG: join(cwd, "config"),
        SLACK_URL: slack.url,
        WATCHPOST_URL: worker?.url ?? `http://127.0.0.1:${port}`,
        WATCHPOST_TOKEN: worker?.token,
      };
      const start = (script: string) => {
        const child = spawn("bash", ["-eo", "pipefail", "-c", script], { cwd, env });
        tether(child);
        let output = "";
        for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
        const ended = async () => {
          expect((await closed)[0], `${script}\n${output}`).toBe(0);
          return output;
        };
        const closed = once(child, "close");
        return { child, closed, ended, output: () => output };
      };
      const run = (script: string) => start(script).ended();

      const first = start(`exec ${blocksOf(way)[0]}`);
      if (isLocal) {
        onTestFinished(async () => void (first.child.kill() && (await first.closed)));
        await eventually(() => expect(first.output()).toContain("listening on"), 90_000);
      } else {
        await eventually(() => expect(first.output()).toMatch(/Deployment .* applied/), 90_000);
        const inIt = (...args: string[]) => cluster.kubectl("-n", "watchpost", ...args);
        const { items } = JSON.parse(
          await inIt("get", "configmap,secret,deployment", "watchpost-dev-agent", "-o", "json"),
        );
        const pod = await startAgentPod(items, { ...cluster, token: await inIt("create", "token", "watchpost-dev") });
        onTestFinished(() => pod.close("SIGKILL"));
        await first.ended();
      }
      await eventually(async () => expect(await run("watchpost status")).toMatch(/^dev .* live$/m), 90_000);

      const [deploy, ...breaking] = blocksOf("Break something");
      const deploying = start(deploy);
      await eventually(async () => expect(await runPods(cluster)).toEqual(["nginx:1.27"]), 90_000);
      await deploying.ended();
      for (const block of breaking) await run(block);
      await eventually(async () => expect(await runPods(cluster)).toContain("nginx:1.72"));

      await eventually(() => expect(messages).toHaveLength(1));
      const [shown] = blocksOf("Read the alert", "text");

      expect(shapeOf(messages[0])).toBe(shapeOf(shown));
      expect(read("README.md")).toContain(shown);
      const explained = await run(blocksOf("Read the alert")[0]);
      expect(explained).toMatch(/image-pull .* firing.*Firing for it: image-pull.*nginx:1\.27 → nginx:1\.72/s);

      const [undo] = /watchpost manifests.*/.exec(explained);
      expect(shapeOf(undo)).toBe(shapeOf(blocksOf("Undo it", "text")[0]));
      await run(undo);
      await eventually(async () => expect(await runPods(cluster)).toEqual(["nginx:1.27"]));
      await run(blocksOf("Undo it")[0]);
    },
  );
});
