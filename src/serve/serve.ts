import { randomBytes } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import type { Cluster } from "../api/index.ts";
import { openApi } from "../cli/api/endpoint.ts";
import { note, print } from "../cli/output/terminal.ts";
import { readTextFile } from "../node/text-file.ts";
import { fireCron } from "./cron.ts";
import { DEFAULTS, KUBECONFIG_BINDING, TOKEN_FILE } from "./defaults.ts";
import type { LocalCluster } from "./local-cluster.ts";
import { settingsFrom } from "./miniflare-options.ts";
import { type ProxyRoute, proxyFrom } from "./proxy.ts";
import { type SetUpOptions, setUp } from "./set-up.ts";
import { type RunningWorker, startWorker } from "./start-worker.ts";

export interface ServeOptions extends SetUpOptions {
  port: number;
  host: string;
  kubeconfig?: string;
  context?: string[];
  allowPrivateUrls?: boolean;
}

/** Well within the 30 s that a pod is given. */
const EXIT_MS = 8000;

/** Starts the Worker for `watchpost serve`, and says how to reach it. It runs until the process is ended. */
export async function serve(script: string, options: ServeOptions): Promise<void> {
  const { port, host, dataDir, config: file, prune } = options;
  if (prune && !file) throw new Error("--prune goes with --config.");
  const proxy = proxyFrom(process.env);
  const clusters = await requestedClusters(options, proxy);
  const isNew = !existsSync(dataDir);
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
    // The first context gets the binding that they all offer.
    serviceBindings: Object.assign({}, ...clusters.toReversed().map(({ serviceBindings }) => serviceBindings)),
    proxy,
    onLog: (text) => print(text.split("\n")),
  });
  void worker.lost.then(({ message }) => {
    note(`error: ${message} Its data is kept: start "watchpost serve" again.`);
    // Not `close`, which would wait for a start that may never end. The tether ends any workerd that is left.
    process.exit(1);
  });
  exitGently(worker);
  const api = openApi({ url: worker.url, token });
  let recorded: string[];
  try {
    if (!knownToken) writeFileSync(tokenFile, `${token}\n`, { mode: 0o600 });
    if (!settings.WATCHPOST_TOKEN) {
      print([`No token is set, so this one is used, and kept in ${tokenFile}:`, `  export WATCHPOST_TOKEN=${token}`]);
    }
    recorded = await setUp(api, clusters, options);
  } catch (error) {
    await worker.close();
    throw error;
  }
  if (port !== DEFAULTS.port || host !== DEFAULTS.host) {
    print(["The other commands need its address:", `  export WATCHPOST_URL=${worker.url}`]);
  }
  const stored = await api.clusters().catch(() => []);
  const isServed = ({ server, binding }: Cluster): boolean =>
    clusters.some(({ route }) => route.server === server && route.binding === binding);
  const left = stored.filter((cluster) => cluster.binding?.startsWith(KUBECONFIG_BINDING) && !isServed(cluster));
  const isBlank = isNew && clusters.length === 0 && !file;
  const choice = stored.length > 1 ? ` -c ${(stored.find(isServed) ?? stored[0])?.name}` : "";
  const tries = isBlank
    ? ["watchpost serve --context NAME --preset recommended"]
    : ["watchpost status", `watchpost history${choice}`, `watchpost tail --alert '*'${choice}`];
  print([
    ...recorded,
    ...left.map(({ name }) => `Cluster "${name}" is not recorded until you give its context again.`),
    `Watchpost is listening on ${worker.url}`,
    `Open that address for the dashboard. ${isBlank ? "To record a cluster, start again with" : "In another terminal here, try"}:`,
    ...tries.map((command) => `  ${command}`),
  ]);
}

async function requestedClusters(options: ServeOptions, proxy: ProxyRoute | undefined): Promise<LocalCluster[]> {
  const { kubeconfig, context, inCluster, name } = options;
  if (kubeconfig === undefined && context === undefined && !inCluster) {
    const flag = (["name", "preset", "slack"] as const).find((each) => options[each]);
    if (flag)
      throw new Error(`--${flag} is for a kubeconfig's cluster. Give --kubeconfig, --context or --in-cluster too.`);
    return [];
  }
  // Loaded here, since client-node is slow to load.
  const { localCluster, serviceAccountConfig } = await import("./local-cluster.ts");
  const { loadKubeconfig } = await import("../node/kubeconfig/load.ts");
  // A pod's own API server has an address that no proxy outside the cluster can reach.
  if (inCluster) return [localCluster(serviceAccountConfig(process.env))];
  const contexts = context ?? [undefined];
  if (name && contexts.length > 1)
    throw new Error("--name names one cluster. Leave it out, and each has its context's name.");
  const clusters = contexts.map((context) =>
    localCluster(loadKubeconfig({ file: kubeconfig, context }), proxy, contexts.length > 1),
  );
  const twin = clusters.find(
    ({ defaultName }, n) => clusters.findIndex((other) => other.defaultName === defaultName) < n,
  );
  if (twin)
    throw new Error(
      `two contexts would both be the cluster "${twin.defaultName}". Rename one with "kubectl config rename-context".`,
    );
  return clusters;
}

/** miniflare would end workerd at once, with acknowledgements not yet saved. */
function exitGently(worker: RunningWorker): void {
  process.removeAllListeners("SIGTERM").once("SIGTERM", async () => {
    await Promise.race([fireCron(worker.miniflare, "exit").catch(() => {}), setTimeout(EXIT_MS)]);
    // miniflare ends workerd as this process exits.
    process.exit(0);
  });
}
