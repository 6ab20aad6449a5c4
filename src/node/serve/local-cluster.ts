import { USER_AGENT } from "../../version.ts";
import type { FetchHandler } from "../http-bridge.ts";
import { connect } from "../kubeconfig/connection.ts";
import { type KubeconfigOptions, loadKubeconfig } from "../kubeconfig/load.ts";
import { clusterBinding } from "./cluster-binding.ts";
import { KUBECONFIG_BINDING } from "./defaults.ts";

/** A kubeconfig's cluster, as the Worker gets it. */
export interface LocalCluster {
  name: string;
  server: string;
  serviceBindings: Record<string, FetchHandler>;
  register(workerUrl: string, token: string): Promise<void>;
}

export function localCluster(options: KubeconfigOptions, chosenName: string | undefined): LocalCluster {
  const config = loadKubeconfig(options);
  const connection = connect(config);
  const { server } = connection;
  const name = chosenName ?? toDnsLabel(config.getCurrentContext());
  return {
    name,
    server,
    serviceBindings: { [KUBECONFIG_BINDING]: clusterBinding(connection) },
    async register(workerUrl, token) {
      const send = (method: string) =>
        fetch(`${workerUrl}/v1/clusters/${name}`, {
          method,
          headers: { authorization: `Bearer ${token}`, "content-type": "application/json", "user-agent": USER_AGENT },
          body: JSON.stringify({ server, binding: KUBECONFIG_BINDING }),
        });
      // A patch leaves the other settings of an earlier run as they are.
      let response = await send("PATCH");
      if (response.status === 404) response = await send("PUT");
      if (response.ok) return;
      const { detail = `HTTP ${response.status}` } = await response.json().catch(() => ({}));
      throw new Error(`cannot register cluster "${name}": ${detail}`);
    },
  };
}

/** The end of a context's name is kept, since that is where providers put the cluster's own. */
export function toDnsLabel(context: string): string {
  const hyphenated = context.toLowerCase().replace(/[^a-z0-9]+/g, "-");
  return hyphenated.slice(-63).replace(/^-|-$/g, "") || "default";
}
