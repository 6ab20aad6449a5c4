import type { Sample } from "../cluster/index.ts";
import type { ObjectsAnswer, ObjectsRequest } from "../query/index.ts";
import type { Share, TokenSettings } from "../settings/index.ts";
import type { TokenEntry, TokenRecord, TokenTable } from "./token-store.ts";

/** The bindings that one cluster names. */
export type BindingUses = Record<"cluster" | "webhooks", string[]>;

/** What a cluster's Durable Object answers. `undefined` means that it has no cluster, or no such watch. */
export interface ClusterStub {
  checkAlarm(): Promise<void>;
  drain(): Promise<void>;
  /** The cluster as `GET` shows it, in JSON. */
  view(share: Share): Promise<string | undefined>;
  samples(share: Share): Promise<Sample[] | undefined>;
  bindings(): Promise<BindingUses>;
  hasWatch(name: string, share: Share): Promise<boolean>;
  objects(
    watch: string,
    request: ObjectsRequest,
    share: Share,
  ): Promise<ObjectsAnswer | { refusal: string } | undefined>;
}

export interface Directory {
  add(name: string): Promise<void>;
  remove(name: string): Promise<void>;
  names(): Promise<string[]>;
  tokens(): Promise<TokenTable>;
  /** Gives the token itself, if it is new. */
  putToken(name: string, settings: TokenSettings): Promise<string | undefined>;
  deleteToken(name: string): Promise<boolean>;
  backUpTokens(): Promise<TokenEntry[]>;
  revokedAmong(records: TokenRecord[]): Promise<string[]>;
  restoreTokens(entries: TokenEntry[]): Promise<void>;
  /** Writes a value. */
  touch(): Promise<void>;
}

export interface Env {
  CLUSTERS: {
    getByName(
      name: string,
      options?: DurableObjectNamespaceGetDurableObjectOptions,
    ): ClusterStub & Pick<Fetcher, "fetch">;
  };
  DIRECTORY: { getByName(name: string): Directory };
  /** Missing where the Worker was upgraded and its wrangler.toml was not. */
  RELAYS?: { getByName(name: string): Pick<Fetcher, "fetch"> & { mcp(request: Request): Promise<Response> } };
  WATCHPOST_TOKEN?: string;
  WATCHPOST_READ_TOKEN?: string;
  WATCHPOST_ENCRYPTION_KEY?: string;
  /** A boolean where wrangler.toml has it without quotes. */
  WATCHPOST_ALLOW_PRIVATE_URLS?: string | boolean;
  /** Where people reach the dashboard. */
  WATCHPOST_PUBLIC_URL?: string;
  /** Given by `watchpost serve`, where it is quicker than the global `fetch`. */
  WATCHPOST_NETWORK?: Fetcher;
}

export const NO_RELAYS =
  "the Worker has no RELAYS binding, so each cluster sends at most four webhook requests at a time, other events wait, and /mcp is closed. " +
  'Run "watchpost init" in the folder of its wrangler.toml, and deploy again.';

export function directoryOf(env: Env): Directory {
  return env.DIRECTORY.getByName("directory");
}
