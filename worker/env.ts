import type { ClusterObject } from "./cluster/cluster-object.ts";
import type { DirectoryObject } from "./cluster/directory-object.ts";

export interface Env {
  CLUSTERS: DurableObjectNamespace<ClusterObject>;
  DIRECTORY: DurableObjectNamespace<DirectoryObject>;
  WATCHPOST_TOKEN?: string;
  WATCHPOST_READ_TOKEN?: string;
  /** A boolean where wrangler.toml has it without quotes. */
  WATCHPOST_ALLOW_PRIVATE_URLS?: string | boolean;
  /** Given by `watchpost serve`, where it is quicker than the global `fetch`. */
  WATCHPOST_NETWORK?: Fetcher;
}

export function directoryOf(env: Env): DurableObjectStub<DirectoryObject> {
  return env.DIRECTORY.getByName("directory");
}
