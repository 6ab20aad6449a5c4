import { randomBytes } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import { openApi } from "../cli/api/endpoint.ts";
import { note, print } from "../cli/output/terminal.ts";
import { readTextFile } from "../node/text-file.ts";
import { fireCron } from "./cron.ts";
import { DEFAULTS, TOKEN_FILE } from "./defaults.ts";
import type { LocalCluster } from "./local-cluster.ts";
import { settingsFrom } from "./miniflare-options.ts";
import { type ProxyRoute, proxyFrom } from "./proxy.ts";
import { type SetUpOptions, setUp } from "./set-up.ts";
import { type RunningWorker, startWorker } from "./start-worker.ts";

export interface ServeOptions extends SetUpOptions {
  port: number;
  host: string;
  kubeconfig?: string;
  context?: string;
  allowPrivateUrls?: boolean;
}

/** Well within the 30 s that a pod is given. */
const EXIT_MS = 8000;

/** Starts the Worker for `watchpost serve`, and says how to reach it. It runs until the process is ended. */
export async function serve(script: string, options: ServeOptions): Promise<void> {
  const { port, host, dataDir, config: file, prune } = options;
  if (prune && !file) throw new Error("--prune goes with --config.");
  const proxy = proxyFrom(process.env);
  const cluster = await requestedCluster(options, proxy);
  const settings = settingsFrom(process.env);
  if (options.allowPrivateUrls) settings.WATCHPOST_ALLOW_PRIVATE_URLS = "true";
  const tokenFile = resolve(dataDir, TOKEN_FILE);
  const knownToken =
    settings.WATCHPOST_TOKEN ?? (existsSync(tokenFile) && readTextFile(tokenFile, "token file").trim());
  const token = knownToken || randomBytes(24).toString("hex");

  const worker = await startWorker({
    script,
    port,
    host,
    dataDir,
    settings: { ...settings, WATCHPOST_TOKEN: token },
    serviceBindings: cluster?.serviceBindings,
    proxy,
    onLog: (text) => print(text.split("\n")),
  });
  void worker.lost.then(({ message }) => {
    note(`error: ${message} Its data is kept: start "watchpost serve" again.`);
    // Not `close`, which would wait for a start that may never end. The tether ends any workerd that is left.
    process.exit(1);
  });
  exitGently(worker);
  try {
    if (!knownToken) writeFileSync(tokenFile, `${token}\n`, { mode: 0o600 });
    if (!settings.WATCHPOST_TOKEN) {
      print([`No token is set, so this one is used, and kept in ${tokenFile}:`, `  export WATCHPOST_TOKEN=${token}`]);
    }
    await setUp(openApi({ url: worker.url, token }), cluster, options);
  } catch (error) {
    await worker.close();
    throw error;
  }
  if (port !== DEFAULTS.port || host !== DEFAULTS.host) {
    print(["The other commands need its address:", `  export WATCHPOST_URL=${worker.url}`]);
  }
  print(`Watchpost is listening on ${worker.url}`);
}

async function requestedCluster(
  { kubeconfig, context, inCluster, name }: ServeOptions,
  proxy: ProxyRoute | undefined,
): Promise<LocalCluster | undefined> {
  if (kubeconfig === undefined && context === undefined && !inCluster) {
    if (name) throw new Error("--name names a kubeconfig's cluster. Give --kubeconfig, --context or --in-cluster too.");
    return undefined;
  }
  // Loaded here, since client-node is slow to load.
  const { localCluster, serviceAccountConfig } = await import("./local-cluster.ts");
  const { loadKubeconfig } = await import("../node/kubeconfig/load.ts");
  // A pod's own API server has an address that no proxy outside the cluster can reach.
  if (inCluster) return localCluster(serviceAccountConfig(process.env));
  return localCluster(loadKubeconfig({ file: kubeconfig, context }), proxy);
}

/** miniflare would end workerd at once, with acknowledgements not yet saved. */
function exitGently(worker: RunningWorker): void {
  process.removeAllListeners("SIGTERM").once("SIGTERM", async () => {
    await Promise.race([fireCron(worker.miniflare, "exit").catch(() => {}), setTimeout(EXIT_MS)]);
    // miniflare ends workerd as this process exits.
    process.exit(0);
  });
}
