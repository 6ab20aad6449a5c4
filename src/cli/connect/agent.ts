/** What `connect` does for an agent, beside its account. */

import { setTimeout } from "node:timers/promises";
import { type Api, clusterPath, hasCode, type KnownCluster } from "../../api/index.ts";
import { isLoopback } from "../../kube/addresses.ts";
import type { KubeClient } from "../../kube/client.ts";
import { readAuthority } from "../../node/authority.ts";
import { proxySettings } from "../../node/proxy-settings.ts";
import { openApi } from "../api/endpoint.ts";
import { addressFrom, parseAddress, requireProtected } from "../api/environment.ts";
import { findAgent } from "../doctor/kubernetes.ts";
import { Progress } from "../output/progress.ts";
import { Failure, note } from "../output/terminal.ts";
import { type AgentSettings, agentManifests, agentObjects, FILES, STOCK_IMAGE } from "./agent-manifests.ts";
import { read } from "./install.ts";
import type { Account, Manifest } from "./manifests.ts";

export interface AgentOptions {
  agent?: boolean;
  agentUrl?: string;
  agentProxy?: string;
  agentCa?: string;
  agentImage?: string;
}

type Installed = Omit<AgentSettings, "cluster">;
type Data = { data?: Record<string, string> };
type Deployment = { spec: { template: { spec: { containers: { name: string; image: string }[] } } } };

export const NOT_INSTALLED: Installed = { image: STOCK_IMAGE, files: {}, variables: {} };

/** What an earlier run has left in the cluster. */
export async function readInstalled(client: KubeClient, account: Account): Promise<Installed> {
  const { configMap, secret, deployment } = agentObjects(account);
  const encoded = Object.entries((await read<Data>(client, secret))?.data ?? {});
  const containers = (await read<Deployment>(client, deployment))?.spec.template.spec.containers;
  return {
    image: containers?.find(({ name }) => name === "agent")?.image ?? STOCK_IMAGE,
    files: (await read<Data>(client, configMap))?.data ?? {},
    variables: Object.fromEntries(encoded.map(([name, value]) => [name, Buffer.from(value, "base64").toString()])),
  };
}

/** The options, over what is installed. A token that this Watchpost does not take is left out. */
export async function agentSettings(
  cluster: string,
  program: string,
  { agentUrl, agentProxy, agentCa, agentImage }: AgentOptions,
  installed: Installed,
): Promise<AgentSettings> {
  const {
    WATCHPOST_AGENT_TOKEN: token,
    WATCHPOST_URL: earlierUrl,
    CONNECTED_TO: earlier,
    ...others
  } = installed.variables;
  const address = addressFrom(process.env);
  const isKept = token && (await isAccepted(cluster, token));
  // An earlier --agent-url was one of the Watchpost that was then connected to.
  const url = agentUrl ? parseAddress(agentUrl, "--agent-url") : (earlier === address && earlierUrl) || address;
  requireProtected(url, "the agent's URL for Watchpost");
  if (isLoopback(url) && !agentUrl)
    note(`warning: a pod cannot reach ${url}. Give --agent-url an address that it can.`);
  const proxy = agentProxy && proxySettings({ HTTPS_PROXY: agentProxy }).httpsProxy;
  if (proxy?.startsWith("socks")) throw new Error("--agent-proxy takes an http or https proxy, and no SOCKS one.");
  return {
    cluster,
    image: agentImage ?? installed.image,
    files: {
      ...installed.files,
      [FILES.program]: program,
      ...(agentCa && { [FILES.authority]: readAuthority(agentCa) }),
    },
    variables: {
      ...others,
      WATCHPOST_URL: url,
      CONNECTED_TO: address,
      ...(isKept && { WATCHPOST_AGENT_TOKEN: token }),
      ...(proxy && { HTTPS_PROXY: proxy }),
    },
  };
}

/** The agent's route answers 400 to the right token without a WebSocket. */
async function isAccepted(cluster: string, token: string): Promise<boolean> {
  const asked = openApi({ url: addressFrom(process.env), token }).json("GET", clusterPath(cluster, "agent"));
  const error = await asked.catch((error: unknown) => error);
  if (!hasCode(error, "Invalid", "Unauthorized")) throw error;
  return hasCode(error, "Invalid");
}

/** For a dry run, which has no token to put in the Secret. */
export function withoutSecret(account: Account, settings: AgentSettings): Manifest[] {
  const { namespace, name } = agentObjects(account).secret.metadata;
  const proxy = settings.variables.HTTPS_PROXY ? " --from-literal=HTTPS_PROXY=PROXY" : "";
  note([
    `The agent also needs its Secret. Apply "agent: true" to the cluster ${settings.cluster} for the token, and run:`,
    `  kubectl -n ${namespace} create secret generic ${name} --from-literal=WATCHPOST_URL=URL --from-literal=WATCHPOST_AGENT_TOKEN=TOKEN${proxy}`,
  ]);
  return agentManifests(account, { ...settings, variables: {} }).filter(({ kind }) => kind !== "Secret");
}

/** Why a new token needs a second thought, if it does. */
export function objectionToNewToken(
  agent: AgentSettings,
  installed: Installed,
  isConnected: boolean,
): string | undefined {
  if (agent.variables.WATCHPOST_AGENT_TOKEN) return undefined;
  if (isConnected) return "an agent that runs elsewhere is connected, and a new token cuts it off.";
  const { CONNECTED_TO: earlier } = installed.variables;
  if (earlier && earlier !== agent.variables.CONNECTED_TO)
    return `the installed agent is that of ${earlier}. To keep both, give another --account-namespace.`;
  return undefined;
}

/** Waits until an agent has connected, and its API server has answered. One that is connected `since` then is being replaced. */
export async function awaitAgent(api: Api, cluster: string, timeout: number, since?: string | null): Promise<void> {
  const deadline = Date.now() + timeout * 1000;
  const progress = new Progress();
  try {
    for (;;) {
      const { agent } = (await api.json<KnownCluster>("GET", clusterPath(cluster))).status;
      const isNew = agent?.connected && agent.since !== since;
      if (isNew && !agent.lastError) return;
      if (Date.now() >= deadline) {
        const problem = isNew
          ? agent.lastError?.message
          : `the ${since ? "new " : ""}agent has not connected in ${timeout} s.`;
        throw new Failure([`${problem} All else is set up.`, ...findAgent(cluster).slice(1)]);
      }
      progress.show("Waiting for the agent to connect");
      await setTimeout(250);
    }
  } finally {
    progress.end();
  }
}
