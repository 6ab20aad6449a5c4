import { once } from "node:events";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { isRunning } from "../../src/serve/process-identity.ts";
import { type SpawnServeOptions, spawnServe, temporaryFolder } from "../support/worker.ts";
import { STAND_IN_SERVE } from "./stand-in-worker.ts";

async function serve(options: SpawnServeOptions = {}) {
  const served = await spawnServe({ command: STAND_IN_SERVE, ...options });
  onTestFinished(served.close);
  return served;
}

it("takes workerd with it on kill -9, and starts again on the same port and data", async () => {
  const first = await serve();
  const { workerd } = JSON.parse(readFileSync(join(first.dataDir, "workerd.json"), "utf8"));
  await first.api("GET", "/count");
  expect(isRunning(workerd)).toBe(true);
  await first.kill9();
  await expect.poll(() => isRunning(workerd)).toBe(false);
  const second = await serve({ dataDir: first.dataDir, port: first.port });
  expect((await second.api("GET", "/count")).body).toBe(2);
});

it.each([
  ["at once", "kill -KILL $$"],
  ["after reading its settings", "cat > /dev/null; exit 3"],
])("exits with an error when a crashed workerd's replacement dies %s", async (_, death) => {
  const program = join(await temporaryFolder(), "workerd");
  const real = createRequire(import.meta.url)("workerd").default;
  writeFileSync(program, `#!/bin/sh\nexec "${real}" "$@"\n`, { mode: 0o755 });
  const served = await serve({ env: { MINIFLARE_WORKERD_PATH: program } });
  const closed = once(served.child, "close");
  writeFileSync(program, `#!/bin/sh\n${death}\n`);
  process.kill(JSON.parse(readFileSync(join(served.dataDir, "workerd.json"), "utf8")).workerd.pid, "SIGKILL");
  await expect.poll(() => served.child.exitCode, { timeout: 10_000 }).toBe(1);
  await closed;
  expect(served.output()).toMatch(/error: workerd crashed, and its replacement ended .* before it was ready/);
});

it("exits with an error when the first workerd dies at once", async () => {
  const program = join(await temporaryFolder(), "workerd");
  writeFileSync(program, "#!/bin/sh\nkill -KILL $$\n", { mode: 0o755 });
  await expect(serve({ env: { MINIFLARE_WORKERD_PATH: program } })).rejects.toThrow(/exited with code 1/);
});

it("refuses a data folder that another process uses, and leaves that one running", async () => {
  const first = await serve();
  await expect(serve({ dataDir: first.dataDir })).rejects.toThrow(/code 1:\n[\s\S]*is in use by another Watchpost/);
  expect((await first.api("GET", "/count")).body).toBe(1);
});

it("makes a token when none is set, shows it and keeps it", async () => {
  const env = { WATCHPOST_TOKEN: "" };
  const first = await serve({ env });
  const token = /WATCHPOST_TOKEN=(\w{48})/.exec(first.output())[1];
  expect(statSync(join(first.dataDir, "token")).mode & 0o777).toBe(0o600);
  await first.close();
  const second = await serve({ env, dataDir: first.dataDir });
  expect((await second.api("GET", "/settings")).body).toContainEqual(["WATCHPOST_TOKEN", token]);
});

it("passes on only the WATCHPOST_ settings, shows no given token and reads no kubeconfig unasked", async () => {
  const served = await serve({
    env: { WATCHPOST_TOKEN: "pasted\n", WATCHPOST_PUBLIC_URL: "https://watchpost.example.com", KUBECONFIG: "/absent" },
  });
  const { body } = await served.api("GET", "/settings");
  expect(body).toContainEqual(["WATCHPOST_TOKEN", "pasted"]);
  expect(body).toContainEqual(["WATCHPOST_PUBLIC_URL", "https://watchpost.example.com"]);
  expect(body.filter(([name]) => !name.startsWith("WATCHPOST_"))).toEqual([]);
  expect(served.output()).not.toContain("pasted");
});

it.each([
  [["--port", "eighty"], /from 0 to 65535/],
  [["--name", "prod"], /Give --kubeconfig, --context or --in-cluster too/],
  [["--kubeconfig", ""], /cannot be empty/],
  [["--kubeconfig", "/absent"], /no kubeconfig at \/absent/],
  [["--data-dir", import.meta.filename], /cannot use the data folder/],
])("says what is wrong with %j", async (args, message) => {
  await expect(serve({ args })).rejects.toThrow(message);
});

it("does not start on a bad --config when it has no earlier one, nor --in-cluster outside a pod", async () => {
  const file = join(await temporaryFolder(), "watchpost.yaml");
  writeFileSync(
    file,
    "clusters:\n  prod:\n    server: https://kubernetes.invalid\n    watches:\n      pods: { resourse: pods }\n",
  );
  await expect(serve({ command: undefined, args: ["--config", file] })).rejects.toThrow(
    /code 1:.*watchpost.yaml:5: .*resourse: unknown field/s,
  );
  const outside = { args: ["--in-cluster"], env: { KUBERNETES_SERVICE_HOST: "" } };
  await expect(serve(outside)).rejects.toThrow(/needs KUBERNETES_SERVICE_HOST/);
});

it("keeps running a process that has the id of a dead pod's workerd", async () => {
  const dataDir = await temporaryFolder();
  const elsewhere = { pid: process.pid, started: "another-host 1" };
  writeFileSync(join(dataDir, "workerd.json"), JSON.stringify({ owner: { ...elsewhere, pid: 1 }, workerd: elsewhere }));
  expect((await (await serve({ dataDir })).api("GET", "/count")).body).toBe(1);
});
