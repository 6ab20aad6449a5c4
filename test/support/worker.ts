import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { bundleWorker } from "../../scripts/bundle-worker.js";
import { freePort } from "../../scripts/cluster/free-port.ts";
import { ROOT } from "../../scripts/tools.js";
import type { StartWorkerOptions } from "../../src/serve/start-worker.ts";
import { tether } from "../../src/serve/tether.js";

export const TEST_TOKEN = "test-token-that-may-do-everything";
const SETTINGS = { WATCHPOST_TOKEN: TEST_TOKEN, WATCHPOST_ALLOW_PRIVATE_URLS: "true" };

/** The checkout's Worker. `WATCHPOST_STRICT=1` puts it under Cloudflare's limits. */
const checkoutWorker = () =>
  bundleWorker(process.env.WATCHPOST_STRICT === "1" ? "test/support/strict/entry.ts" : undefined);

export const temporaryFolder = () => mkdtemp(join(tmpdir(), "watchpost-"));

/** Calls the API. A string body goes as it is, and `body` in the answer is parsed where it is JSON. */
export function apiClient(url: string, token = TEST_TOKEN) {
  return async (method: string, path: string, body?: unknown, headers: Record<string, string> = {}) => {
    const response = await fetch(url + path, {
      method,
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json", ...headers },
      body: body === undefined || typeof body === "string" ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const isJson = text !== "" && response.headers.get("content-type")?.match(/[/+]json/);
    return { status: response.status, headers: response.headers, text, body: isJson ? JSON.parse(text) : text };
  };
}

export interface TestWorkerOptions extends Partial<Omit<StartWorkerOptions, "settings">> {
  /** Added to a token and leave to use private URLs. `undefined` removes one. */
  settings?: Record<string, string | undefined>;
}

export type TestWorker = Awaited<ReturnType<typeof startTestWorker>>;

/** Runs the checkout's Worker from this process. `close` fails if workerd crashed, which miniflare would hide. */
export async function startTestWorker(options: TestWorkerOptions = {}) {
  // miniflare is slow to load, and many files want only this module's other helpers.
  const { startWorker } = await import("../../src/serve/start-worker.ts");
  const dataDir = options.dataDir ?? (await temporaryFolder());
  const port = options.port ?? (await freePort());
  const logs: string[] = [];
  const start = async (changes: TestWorkerOptions = {}) => {
    const settings = Object.entries({ ...SETTINGS, ...options.settings, ...changes.settings });
    const script = changes.script ?? options.script ?? (await checkoutWorker());
    return startWorker({
      onLog: (line) => logs.push(line),
      // The strict harness follows each invocation with an AsyncLocalStorage.
      extraFlags: script.includes("node:async_hooks") ? ["nodejs_als"] : [],
      ...options,
      ...changes,
      script,
      dataDir,
      port,
      settings: Object.fromEntries(settings.filter(([, value]) => value !== undefined)),
    });
  };
  let running = await start();
  const stop = async () => {
    await running.close();
    if (running.crashes > 0) throw new Error(`workerd crashed. The log ends:\n${logs.slice(-20).join("\n")}`);
  };
  return {
    url: running.url,
    token: TEST_TOKEN,
    dataDir,
    logs,
    api: apiClient(running.url),
    get running() {
      return running;
    },
    /** Kills workerd with no warning, and keeps the data. */
    stop,
    /** Stops it if it runs, and starts it on the same port and data. */
    async restart(changes?: TestWorkerOptions) {
      await stop();
      running = await start(changes);
    },
    async close() {
      await stop().finally(() => options.dataDir || rm(dataDir, { recursive: true, force: true }));
    },
  };
}

export interface SpawnServeOptions {
  /** Pass an earlier one's to start again on its state. The folder goes with the test run. */
  dataDir?: string;
  port?: number;
  args?: string[];
  env?: Record<string, string | undefined>;
  /** The command that takes `serve`'s options. Defaults to the checkout's. */
  command?: string[];
}

/** Runs `watchpost serve` as a child, and sends it no request. If it exits first, the error has its output. */
export async function spawnServe(options: SpawnServeOptions = {}) {
  const { args = [], command: [program, ...first] = [process.execPath, join(ROOT, "scripts/serve.ts")] } = options;
  const dataDir = options.dataDir ?? (await temporaryFolder());
  const port = options.port ?? (await freePort());
  const child = spawn(program, [...first, "--port", String(port), "--data-dir", dataDir, ...args], {
    env: { ...process.env, ...SETTINGS, ...options.env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  tether(child);
  const exited = once(child, "exit");
  let output = "";
  const url = await new Promise<string>((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (chunk) => {
        output += chunk;
        const address = /listening on (\S+)\n/.exec(output)?.[1];
        if (address) resolve(address);
      });
    }
    child.once("close", (code) => reject(new Error(`serve exited with code ${code}:\n${output}`)));
  });
  const end = async (signal: NodeJS.Signals) => {
    child.kill(signal);
    await exited;
  };
  return {
    url,
    port,
    dataDir,
    child,
    token: TEST_TOKEN,
    api: apiClient(url),
    output: () => output,
    kill9: () => end("SIGKILL"),
    close: () => end("SIGTERM"),
  };
}
