import { KubeConfig } from "@kubernetes/client-node";
import { refuseUnknown } from "../kube/known-options.ts";
import { keepFieldsInWrites, requireSafeWrites } from "./client-node/typed-writes.ts";
import { connect, type NodeConnection } from "./kubeconfig/connection.ts";
import { type KubeconfigOptions, loadKubeconfig } from "./kubeconfig/load.ts";

export { fileCheckpoint } from "./file-checkpoint.ts";
export type { KubeconfigOptions, NodeConnection };

/** What is read through a connection may be written back with client-node. */
function connectSafely(config: KubeConfig): NodeConnection {
  const { server, fetch } = connect(config);
  requireSafeWrites(config);
  let ready: Promise<void> | undefined;
  return {
    server,
    async fetch(url, init) {
      ready ??= keepFieldsInWrites();
      await ready;
      return fetch(url, init);
    },
  };
}

/**
 * A connection to a kubeconfig's cluster, with its certificate authority, client certificate, exec plugin and proxy.
 *
 * @example
 * const connection = fromKubeconfig({ context: "staging" });
 * const response = await connection.fetch(`${connection.server}/version`, {});
 */
export function fromKubeconfig(source: KubeconfigOptions | KubeConfig = {}): NodeConnection {
  // Not `instanceof`: the caller may have a copy of client-node of their own.
  if ("getCurrentCluster" in source) return connectSafely(source);
  refuseUnknown("fromKubeconfig", source, ["file", "context"]);
  return connectSafely(loadKubeconfig(source));
}

/**
 * A connection from inside a pod, as its ServiceAccount. It follows the token as Kubernetes rotates it.
 * `root` is put before the mounted files' paths, for tools that mount a pod's volumes elsewhere.
 *
 * @example
 * const connection = process.env.KUBERNETES_SERVICE_HOST ? fromCluster() : fromKubeconfig();
 */
export function fromCluster(options: { root?: string } = {}): NodeConnection {
  refuseUnknown("fromCluster", options, ["root"]);
  if (!process.env.KUBERNETES_SERVICE_HOST || !process.env.KUBERNETES_SERVICE_PORT) {
    throw new Error(
      "KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not set. Outside a pod, use fromKubeconfig().",
    );
  }
  const config = new KubeConfig();
  config.loadFromCluster(options.root ?? "");
  return connectSafely(config);
}
