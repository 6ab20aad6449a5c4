import { isIPv6 } from "node:net";
import { join } from "node:path";
import { KubeConfig } from "@kubernetes/client-node";
import { readTextFile } from "../node/text-file.ts";

const FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount";

/** The pod's own access to its cluster. The token is read for each request, since the kubelet replaces it. */
export function serviceAccountConfig(environment: NodeJS.ProcessEnv): KubeConfig {
  const [folder, host, port] = [
    "WATCHPOST_SERVICE_ACCOUNT_DIR",
    "KUBERNETES_SERVICE_HOST",
    "KUBERNETES_SERVICE_PORT",
  ].map((name) => environment[name]?.trim());
  if (!host)
    throw new Error("--in-cluster needs KUBERNETES_SERVICE_HOST, which every pod has. Elsewhere, use --kubeconfig.");
  const [tokenFile = "", caFile = ""] = ["token", "ca.crt"].map((name) => join(folder || FOLDER, name));
  try {
    for (const file of [tokenFile, caFile]) readTextFile(file, "ServiceAccount's file");
  } catch (error) {
    throw new Error(
      `${(error as Error).message} Check the pod's automountServiceAccountToken, or set WATCHPOST_SERVICE_ACCOUNT_DIR.`,
    );
  }
  const [config, name] = [new KubeConfig(), "local"];
  config.loadFromOptions({
    currentContext: name,
    contexts: [{ name, cluster: name, user: name }],
    clusters: [{ name, server: `https://${isIPv6(host) ? `[${host}]` : host}:${port || 443}`, caFile }],
    users: [{ name, authProvider: { name: "tokenFile", config: { tokenFile } } }],
  });
  return config;
}
