/** What `serve` does once the Worker listens: it registers its own clusters, and then follows the config file. */

import { setTimeout } from "node:timers/promises";
import type { Api, Cluster } from "../api/index.ts";
import { print } from "../cli/output/terminal.ts";
import { addPreset, checkSlack, describeSetUp, type PresetOptions } from "../preset/add.ts";
import { type ConfigFileOptions, followConfig, loadConfig, RETRY_MS } from "./config-file.ts";
import { KUBECONFIG_BINDING } from "./defaults.ts";
import type { LocalCluster } from "./local-cluster.ts";
import { log } from "./log.ts";

export interface SetUpOptions extends PresetOptions {
  dataDir: string;
  inCluster?: boolean;
  name?: string;
  config?: string;
  prune?: boolean;
}

type Own = ConfigFileOptions["own"][number];

/**
 * Rejects only where nothing is stored yet. A stored cluster that cannot be opened is mended through the API, or opens
 * by itself after an upgrade, so the Worker must stay up for it. Resolves with a line on what each cluster records.
 */
export async function setUp(api: Api, clusters: LocalCluster[], options: SetUpOptions): Promise<string[]> {
  const { config: file, prune = false, dataDir } = options;
  const hasEarlier = file !== undefined && (await api.clusters()).some(({ status }) => status.watches !== 0);
  await checkSlack(api, options.name ?? clusters[0]?.defaultName ?? "", options.slack);
  const retry = async (cluster: LocalCluster, { message }: Error): Promise<Own> => {
    log("error", `${message} Watchpost stays up, and tries again in ${RETRY_MS / 1000} s.`);
    await setTimeout(RETRY_MS, undefined, { ref: false });
    return register(api, cluster, options).catch((error) => retry(cluster, error));
  };
  const own: Own[] = [];
  const late: Promise<Own>[] = [];
  for (const cluster of clusters) {
    try {
      own.push(await register(api, cluster, options));
    } catch (error) {
      if ((await api.clusters()).length === 0) throw error;
      late.push(retry(cluster, error as Error));
    }
  }
  const follow = async (rest: Own[], mayFail: boolean): Promise<void> => {
    if (file) await followConfig(api, { file, prune, dataDir, own: [...own, ...rest] }, mayFail);
  };
  if (late.length > 0) void Promise.all(late).then((rest) => follow(rest, true));
  else await follow([], hasEarlier);
  // The lines are only advice, so a cluster that cannot give its own ends nothing.
  return (await Promise.all(own.map(({ name }) => describeSetUp(api, name).catch(() => [])))).flat();
}

async function register(api: Api, cluster: LocalCluster, options: SetUpOptions): Promise<Own> {
  const given = options.name ?? (options.inCluster ? nameInCluster(await api.clusters(), options.config) : undefined);
  const name = given ?? cluster.defaultName;
  await cluster.register(api, name);
  await addPreset(api, name, options, unwantedIn(options.config, name));
  print(`Cluster "${name}" is ${cluster.route.server}`);
  return { name, route: cluster.route };
}

function unwantedIn(file: string | undefined, cluster: string): string[] | undefined {
  try {
    return file ? loadConfig(file).clusters.find(({ name }) => name === cluster)?.unwanted : undefined;
  } catch {
    // Its mistakes are reported when it is applied.
    return undefined;
  }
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
