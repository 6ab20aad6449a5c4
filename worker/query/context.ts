import type { Resource } from "../../src/kube/types.ts";
import type { Context, Events, Objects } from "../log/index.ts";
import type { WatchSettings, WatchStatus } from "../settings/index.ts";

/** What queries know of a watch. */
export interface WatchInfo {
  record: { id: number; name: string; synced: boolean; since: number; settings: WatchSettings; resource?: Resource };
  objects: Objects;
  status: WatchStatus;
  covers(namespace: string): boolean;
  awaits(namespace: string): boolean;
}

export type Freshness = Pick<WatchStatus, "phase" | "lastContactAt">;

export interface QueryContext extends Omit<Context, "db"> {
  events: Events;
  /** `get` refuses a name that no watch has, and `byId` and `idsOf` find deleted ones too. */
  watches: {
    all(): WatchInfo[];
    get(name: string): WatchInfo;
    byId(id: number): WatchInfo | undefined;
    idsOf(names: string[]): number[];
  };
  /** Aborts when the cluster is deleted. */
  signal: AbortSignal;
}
