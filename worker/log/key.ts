import { joinKey } from "../../src/kube/types.ts";

export interface Name {
  namespace: string;
  name: string;
  /** The two joined, where that is at hand. */
  key?: string;
}

/** What is known of one key. A deleted key stays, not `live`, for as long as its history does. */
export interface KeyRow {
  uid: string;
  /** The last resourceVersion seen. Newer than the row's when nothing else changed. */
  version: string;
  hash: number;
  /** The key's last row in the log. */
  seq: number;
  live: number;
}

export const BEFORE_ALL: Name = { namespace: "", name: "" };

/** It rules nothing out, so the bodies have to be compared. */
export const UNKNOWN_HASH = 0;

export function joined({ namespace, name, key }: Name): string {
  return key ?? joinKey(namespace, name);
}
