/** What `serve` does once the Worker listens: it registers its own cluster, and then follows the config file. */
import { setTimeout } from "node:timers/promises";
import type { Api, Cluster } from "../api/index.ts";
import { print } from "../cli/output/terminal.ts";
import { type ConfigFileOptions, followConfig, loadConfig, RETRY_MS } from "./config-file.ts";
import { KUBECONFIG_BINDING } from "./defaults.ts";
import type { LocalCluster } from "./local-cluster.ts";
import { log } from "./log.ts";

export interface SetUpOptions {
  dataDir: string;
  inCluster?: boolean;
  name?: string;
  config?: string;
  prune?: boolean;
}

type Own = ConfigFileOptions["own"];

/**
 * Rejects only where nothing is stored yet. A stored cluster that cannot be opened is mended through the API, or opens
 * by itself after an upgrade, so the Worker must stay up for it.
 */
export async function setUp(api: Api, cluster: LocalCluster | undefined, options: SetUpOptions): Promise<void> {
  const { config: file, prune = false, dataDir } = options;
  const hasEarlier = file !== undefined && (await api.clusters()).some(({ status }) => status.watches !== 0);
  const retry = async ({ message }: Error): Promise<Own> => {
    log("error", `${message} Watchpost stays up, and tries again in ${RETRY_MS / 1000} s.`);
    await setTimeout(RETRY_MS, undefined, { ref: false });
    return register(api, cluster, options).catch(retry);
  };
  let own: Own;
  try {
    own = await register(api, cluster, options);
  } catch (error) {
    if ((await api.clusters()).length === 0) throw error;
    void retry(error as Error).then(
      async (late) => file && followConfig(api, { file, prune, dataDir, own: late }, true),
    );
    return;
  }
  if (file) await followConfig(api, { file, prune, dataDir, own }, hasEarlier);
}

async function register(api: Api, cluster: LocalCluster | undefined, options: SetUpOptions): Promise<Own> {
  if (!cluster) return undefined;
  const given = options.name ?? (options.inCluster ? nameInCluster(await api.clusters(), options.config) : undefined);
  const name = given ?? cluster.defaultName;
  await cluster.register(api, name);
  print(`Cluster "${name}" is ${cluster.route.server}`);
  return { name, route: cluster.route };
}

/** A pod has no context to be named after. It keeps the name of its last run, or takes that of the file's cluster with no server. */
function nameInCluster(earlier: Cluster[], file: string | undefined): string | undefined {
  const known = earlier.find(({ binding }) => binding === KUBECONFIG_BINDING);
  const silent = earlier.find(({ status }) => status.phase === "unknown");
  // It may be this very cluster, which must not be registered twice.
  if (!known && silent) throw new Error(`cluster "${silent.name}" did not answer: ${silent.status.lastError?.message}`);
  if (known || !file) return known?.name;
  const isOwn = ({ settings }: { settings: object }): boolean =>
    !("server" in settings) || ("binding" in settings && settings.binding === KUBECONFIG_BINDING);
  return loadConfig(file).clusters.find(isOwn)?.name;
}
