import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { KubeConfig } from "@kubernetes/client-node";
import { toCluster, toUser } from "./entries.ts";
import { type Entry, parseKubeconfigs } from "./parse.ts";

export interface KubeconfigOptions {
  /** Defaults to the files that `KUBECONFIG` lists, or else `~/.kube/config`. */
  file?: string | undefined;
  /** Defaults to the current context. */
  context?: string | undefined;
}

/**
 * Loads one context. client-node's own loader reads only UTF-8, quotes the file in its errors, merges
 * unlike kubectl, and falls back to localhost:8080.
 */
export function loadKubeconfig(options: KubeconfigOptions = {}): KubeConfig {
  const files = findFiles(options.file ?? (process.env.KUBECONFIG || "~/.kube/config"));
  const parsed = parseKubeconfigs(files);
  const source = `the kubeconfig ${files.join(", ")}`;
  const names = (kind: "context" | "cluster" | "user") => [...parsed[kind].keys()].join(", ") || "none";
  const find = (kind: "context" | "cluster" | "user", name: string): Entry => {
    const entry = parsed[kind].get(name);
    if (!entry) throw new Error(`${source} has no ${kind} "${name}". Its ${kind}s: ${names(kind)}.`);
    return entry;
  };

  if (parsed.context.size === 0) throw new Error(`${source} has no contexts. Is it the right file?`);
  const name = options.context || parsed.currentContext;
  if (!name) throw new Error(`${source} has no current-context. Name one of its contexts: ${names("context")}.`);
  const { fields } = find("context", name);
  const cluster = String(fields.cluster ?? "");
  const user = String(fields.user ?? "");

  const config = new KubeConfig();
  config.loadFromOptions({
    currentContext: name,
    contexts: [{ name, cluster, user, namespace: fields.namespace }],
    clusters: [toCluster(cluster, find("cluster", cluster))],
    // Without a user, client-node ignores the cluster's certificate authority too.
    users: [user ? toUser(user, find("user", user)) : { name: user }],
  });
  return config;
}

/** Like kubectl, passes over the missing files of a list. */
function findFiles(list: string): string[] {
  const listed = existsSync(list) ? [list] : list.split(delimiter).filter(Boolean);
  const files = listed.map((file) => (/^~[/\\]/.test(file) ? join(homedir(), file.slice(2)) : file));
  if (/\n|apiVersion/.test(list) && !existsSync(list)) {
    throw new Error("a kubeconfig's content was given in place of its path. Save it to a file, and name that.");
  }
  const found = files.filter((file) => existsSync(file));
  if (found.length === 0) throw new Error(`there is no kubeconfig at ${files.join(" or ") || '""'}. Check the path.`);
  return found;
}
