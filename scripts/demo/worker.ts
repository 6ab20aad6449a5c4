import { type ChildProcess, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { tether } from "../../src/serve/tether.js";
import { type ClusterRequest, createRequest } from "../cluster/request.ts";
import { ROOT } from "../tools.js";

export interface DemoWorkerOptions {
  port: number;
  dataDir: string;
  caFile: string | undefined;
  /** It ended, and was not told to. */
  onDeath(error: Error): void;
}

/** `npm run serve` as a process of its own, so that it can be killed outright. */
export class DemoWorker {
  readonly #options: DemoWorkerOptions;
  readonly token = randomBytes(12).toString("hex");
  readonly url: string;
  readonly request: ClusterRequest;
  #child: ChildProcess | undefined;

  constructor(options: DemoWorkerOptions) {
    this.#options = options;
    this.url = `http://127.0.0.1:${options.port}`;
    this.request = createRequest(fetch, this.url, this.token);
  }

  start(): Promise<void> {
    const { port, dataDir, caFile, onDeath } = this.#options;
    const settings = { WATCHPOST_TOKEN: this.token, WATCHPOST_ALLOW_PRIVATE_URLS: "true", NODE_EXTRA_CA_CERTS: caFile };
    const child = spawn(process.execPath, [join(ROOT, "scripts/serve.ts"), `--port=${port}`, `--data-dir=${dataDir}`], {
      env: { ...process.env, ...settings },
      // Out of the terminal's process group, so that Ctrl-C reaches only the demo, which then ends it.
      detached: true,
    });
    tether(child);
    this.#child = child;
    let lastLines: string[] = [];
    child.once("close", () => {
      if (!child.killed) onDeath(new Error(`the Worker ended. Its log ends:\n${lastLines.join("\n")}`));
    });
    return new Promise((resolve) => {
      for (const input of [child.stdout, child.stderr]) {
        createInterface({ input }).on("line", (line) => {
          lastLines = [...lastLines.slice(-19), line];
          if (line.includes(`listening on ${this.url}`)) resolve();
        });
      }
    });
  }

  /** Resolves once workerd has gone too, which holds the same output pipes. */
  async kill(): Promise<void> {
    const child = this.#child;
    if (child?.kill("SIGKILL")) await once(child, "close");
  }
}
