import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { type Cluster, type Context, KubeConfig, type User } from "@kubernetes/client-node";
import { equal } from "../../kube/json.ts";
import { toCluster, toUser } from "./entries.ts";
import { type Entry, parseKubeconfigs } from "./parse.ts";

export interface KubeconfigOptions {
  /** Defaults to the files that `KUBECONFIG` lists, or else `~/.kube/config`. */
  file?: string | undefined;
  /** Defaults to the current context. */
  context?: string | undefined;
}

interface Selection {
  currentContext: string;
  contexts: Context[];
  clusters: Cluster[];
  users: User[];
}

/** One context of some files, to which it can go back for the credentials of a later login. */
export class FileKubeconfig extends KubeConfig {
  readonly #files: string[];
  /** A copy, since client-node's auth providers write their tokens into what they are given. */
  #loaded: Selection;

  constructor(files: string[], context: string | undefined) {
    super();
    this.#loaded = readContext(files, context);
    this.#files = files.map((file) => resolve(file));
    this.loadFromOptions(structuredClone(this.#loaded));
  }

  /** Takes up a change to the files, unless they now name another server. Gives whether it did. */
  reload(): boolean {
    let next: Selection;
    try {
      // A pipe can be read only once.
      if (!this.#files.every((file) => statSync(file).isFile())) return false;
      next = readContext(this.#files, this.#loaded.currentContext);
    } catch {
      // A login may be writing the file just now.
      return false;
    }
    if (equal(next, this.#loaded) || next.clusters[0]?.server !== this.#loaded.clusters[0]?.server) return false;
    this.#loaded = next;
    this.loadFromOptions(structuredClone(next));
    return true;
  }
}

/**
 * Loads one context. client-node's own loader reads only UTF-8, quotes the file in its errors, merges
 * unlike kubectl, and falls back to localhost:8080.
 */
export function loadKubeconfig(options: KubeconfigOptions = {}): KubeConfig {
  const files = findFiles(options.file ?? (process.env.KUBECONFIG || "~/.kube/config"));
  return new FileKubeconfig(files, options.context);
}

function readContext(files: string[], context: string | undefined): Selection {
  const parsed = parseKubeconfigs(files);
  const source = `the kubeconfig ${files.join(", ")}`;
  const names = (kind: "context" | "cluster" | "user") => [...parsed[kind].keys()].join(", ") || "none";
  const find = (kind: "context" | "cluster" | "user", name: string): Entry => {
    const entry = parsed[kind].get(name);
    if (!entry) throw new Error(`${source} has no ${kind} "${name}". Its ${kind}s: ${names(kind)}.`);
    return entry;
  };

  if (parsed.context.size === 0) throw new Error(`${source} has no contexts. Is it the right file?`);
  const name = context || parsed.currentContext;
  if (!name) throw new Error(`${source} has no current-context. Name one of its contexts: ${names("context")}.`);
  const { fields } = find("context", name);
  const cluster = String(fields.cluster ?? "");
  const user = String(fields.user ?? "");

  return {
    currentContext: name,
    contexts: [{ name, cluster, user, namespace: fields.namespace as string | undefined }],
    clusters: [toCluster(cluster, find("cluster", cluster))],
    // Without a user, client-node ignores the cluster's certificate authority too.
    users: [user ? toUser(user, find("user", user), find("cluster", cluster)) : { name: user }],
  };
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
