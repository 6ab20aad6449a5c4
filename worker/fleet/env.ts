import type { Sample } from "../cluster/index.ts";
import type { ObjectsAnswer, ObjectsRequest } from "../query/index.ts";

/** What a cluster's Durable Object answers. `undefined` means that it has no cluster, or no such watch. */
export interface ClusterStub {
  checkAlarm(): Promise<void>;
  /** The cluster as `GET` shows it, in JSON. */
  view(): Promise<string | undefined>;
  samples(): Promise<Sample[] | undefined>;
  hasWatch(name: string): Promise<boolean>;
  objects(watch: string, request: ObjectsRequest): Promise<ObjectsAnswer | { refusal: string } | undefined>;
}

export interface Directory {
  add(name: string): Promise<void>;
  remove(name: string): Promise<void>;
  names(): Promise<string[]>;
}

export interface Env {
  CLUSTERS: { getByName(name: string): ClusterStub & Pick<Fetcher, "fetch"> };
  DIRECTORY: { getByName(name: string): Directory & Pick<Fetcher, "fetch"> };
  WATCHPOST_TOKEN?: string;
  WATCHPOST_READ_TOKEN?: string;
  /** A boolean where wrangler.toml has it without quotes. */
  WATCHPOST_ALLOW_PRIVATE_URLS?: string | boolean;
  /** Given by `watchpost serve`, where it is quicker than the global `fetch`. */
  WATCHPOST_NETWORK?: Fetcher;
}

export function directoryOf(env: Env): Directory {
  return env.DIRECTORY.getByName("directory");
}
