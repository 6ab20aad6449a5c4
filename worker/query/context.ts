import type { PrinterColumn } from "../../src/display/columns/index.ts";
import type { Resource } from "../../src/kube/types.ts";
import type { Context, Events, Moment, Objects, Point } from "../log/index.ts";
import type { WatchSettings, WatchStatus } from "../settings/index.ts";

/** What a watch held from one point on. */
export interface Era extends Point {
  settings: Pick<WatchSettings, "namespaces" | "labelSelector" | "fieldSelector" | "metadataOnly" | "drop">;
  version?: string;
  covered: string[];
}

/** What queries know of a watch. */
export interface WatchInfo {
  record: {
    id: number;
    name: string;
    synced: boolean;
    since: number;
    retiredAt?: number;
    settings: WatchSettings;
    resource?: Resource;
    printerColumns?: PrinterColumn[];
  };
  objects: Objects;
  status: WatchStatus;
  covers(namespace: string): boolean;
  awaits(namespace: string): boolean;
  /** The stream's version, and the stretch of the log in which its versions stand for positions. */
  runOf(namespace: string): Partial<Record<"latest" | "least" | "changed", string>> & { from?: number };
  timeline: { eras: Era[]; eraAt(moment: Moment): Era | undefined; outageAt(time: number): number | undefined };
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
