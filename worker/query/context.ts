import type { PrinterColumn } from "../../src/display/columns/index.ts";
import type { Resource } from "../../src/kube/types.ts";
import type { Authors } from "../audit/index.ts";
import type { Stretch } from "../base/stretches.ts";
import type { WatchState } from "../base/watch-state.ts";
import type { Events } from "../events/index.ts";
import type { Context, Moment, Point } from "../log/index.ts";
import type { Objects } from "../objects/index.ts";
import type { Gap, Share, WatchSettings, WatchStatus } from "../settings/index.ts";

/** What a watch held from one point on. */
export interface Era extends Point {
  settings: Pick<
    WatchSettings,
    "namespaces" | "namespaceSelector" | "labelSelector" | "fieldSelector" | "metadataOnly" | "drop"
  >;
  version?: string;
  covered: string[];
  isPartial?: true;
}

/** With `undefined`, all. */
export type Namespaces = string[] | undefined;

/** What queries know of a watch and of a set alike. */
export interface Followed {
  record: { name: string; since: number };
  overlaps(namespaces: string[]): boolean;
  isCompleteIn(namespaces: Namespaces): boolean;
  freshnessIn(namespaces: Namespaces): Pick<WatchStatus, "phase" | "lastContactAt" | "lastError">;
  statusIn(namespaces: Namespaces): Pick<WatchStatus, "skipped">;
}

export interface WatchInfo extends Followed {
  record: Followed["record"] & {
    id: number;
    isLate: boolean;

    settings: WatchSettings;
    resource?: Resource;
    printerColumns?: PrinterColumn[];
  };
  objects: Objects;
  state: WatchState;
  /** Those that it names or selects. */
  namespaces: Namespaces;
  versionIn(namespaces: Namespaces): string;
  covers(namespace: string): boolean;
  /** When it did not see a namespace, or by default any part of what it was set to hold. */
  gaps(namespace?: string): Stretch[];
  /** The stream's version, and the stretch of the log in which its versions stand for positions. */
  runOf(namespace: string): Partial<Record<"latest" | "least" | "changed", string>> & { from?: number };
  coverage: {
    eras: Era[];
    eraAt(moment: Moment): Era | undefined;
    outageAt(time: number): number | undefined;
    heldSince(namespace: string): Point | undefined;
    held(namespace?: string): Stretch[];
    leftSince(time: number): string[];
  };
}

/** An answer about the past has `gaps`. */
export type Freshness = Pick<WatchStatus, "phase" | "lastContactAt"> & { gaps?: Gap[] };

export interface QueryContext extends Omit<Context, "db"> {
  events: Events;
  authors: Authors;
  /** What the reader may see. */
  share: Share;
  /** `get` and `entry` refuse a name that nothing has, and `byId` and `idsOf` find deleted watches too. */
  watches: {
    all(): WatchInfo[];
    entries(): Followed[];
    get(name: string): WatchInfo;
    entry(name: string): Followed;
    findSet(name: string): Followed | undefined;
    byId(id: number): WatchInfo | undefined;
    idsOf(names: string[]): number[];
  };
  /** Aborts when the cluster is deleted. */
  signal: AbortSignal;
}
