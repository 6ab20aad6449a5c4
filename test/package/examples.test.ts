import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, it, onTestFinished } from "vitest";
import { serveFetch } from "../../src/serve/http-bridge.ts";
import { SimulatedApiServer } from "../../src/testing/index.ts";
import { isList } from "../informer/stage.ts";
import { pod } from "../support/objects.ts";
import { temporaryFolder } from "../support/worker.ts";

const EXAMPLES = resolve("docs/examples/library");
const read = (path) => readFileSync(path, "utf8").replaceAll("\r\n", "\n");

/** A simulated cluster with one pod, and a way to run an example with a kubeconfig for it. */
async function setUp() {
  const server = new SimulatedApiServer();
  server.create(pod("web", { spec: { nodeName: "worker-1" }, status: { phase: "Pending" } }));
  const { url, close } = await serveFetch(server.handle);
  onTestFinished(close);
  const cwd = await temporaryFolder();
  const env = { ...process.env, KUBECONFIG: join(cwd, "kubeconfig") };
  const clusters = [{ name: "c", cluster: { server: url, "insecure-skip-tls-verify": true } }];
  const [users, contexts] = [[{ name: "u", user: {} }], [{ name: "x", context: { cluster: "c", user: "u" } }]];
  writeFileSync(env.KUBECONFIG, JSON.stringify({ clusters, users, contexts, "current-context": "x" }));

  function run(name) {
    const args = ["--no-warnings", "--import", resolve("test/package/examples-hook.ts"), join(EXAMPLES, name)];
    const child = spawn(process.execPath, args, { cwd, env });
    onTestFinished(() => void child.kill("SIGKILL"));
    let output = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
    const prints = (...lines) => expect.poll(() => output.trim().split("\n"), { timeout: 100_000 }).toEqual(lines);
    return { child, prints };
  }
  return { server, run };
}

it("shows exactly the example files in the docs", () => {
  const pages = ["informer", "controller", "client-node"].map((name) => read(`docs/library/${name}.md`)).join("\n");
  const shown = [...pages.matchAll(/^```ts\n(.*?)^```$/gms)].map(([, code]) => code);
  const files = readdirSync(EXAMPLES).filter((name) => name.endsWith(".ts"));
  expect(shown.sort()).toEqual(files.map((name) => read(join(EXAMPLES, name))).sort());
});

it("compiles the examples", async () => {
  const { stdout, code } = await promisify(execFile)("node_modules/.bin/tsc", ["-p", EXAMPLES]).catch((error) => error);
  expect([stdout, code]).toEqual(["", undefined]);
});

it.each([
  ["informer.ts", "1 on worker-1", ["default/web: Pending -> Running", "default/web is gone"]],
  ["client-node.ts", "1 in default", ["web has changed"]],
])("runs %s", async (name, first, later) => {
  const { server, run } = await setUp();
  const { prints } = run(name);
  await prints(first);
  server.delete(server.patch("pods", "web", { status: { phase: "Running" } }));
  await prints(first, ...later);
});

it("runs resume.ts, which exits by itself after a stop and lists only metadata again", async () => {
  const { server, run } = await setUp();
  const { child, prints } = run("resume.ts");
  await prints("default/web is new", "1 in all");
  child.kill("SIGTERM");
  expect(await once(child, "exit")).toEqual([0, null]);
  server.create(pod("db"));
  await run("resume.ts").prints("default/db is new", "2 in all");
  const whole = server.requests.filter(({ headers }) => !headers.accept.includes("PartialObjectMetadata"));
  expect(whole.filter(isList)).toHaveLength(1);
});
