import type { KubeClient } from "../../src/kube/client.ts";
import type { Context } from "../log/index.ts";
import type { WriterOf } from "../objects/index.ts";

/** The way to the cluster. */
export interface Access {
  /** `owner` is the one whose share of the connections it uses. */
  client(owner: string): KubeClient;
  /** Throws if another cluster answers. */
  verify(): Promise<void>;
}

export interface WatchesContext extends Context {
  writerOf: WriterOf;
  access: Access;
  /** Hears that a name may have come to stand for a watch. */
  onResources(): void;
}
