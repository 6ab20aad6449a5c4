import type { Platform } from "../platform.ts";
import { Problem } from "../problem.ts";
import { checkCluster } from "./access.ts";
import { Cluster } from "./cluster.ts";

export interface Registry {
  add(name: string): Promise<void>;
  /** Removes all that is stored, and then the name. */
  erase(name: string): Promise<void>;
}

/** The place of one cluster, which may be empty. */
export class Host {
  readonly #registry: Registry;
  #changing: Promise<unknown> = Promise.resolve();
  readonly platform: Platform;
  cluster: Cluster | undefined;

  constructor(platform: Platform, registry: Registry) {
    this.platform = platform;
    this.#registry = registry;
    this.cluster = Cluster.open(platform);
  }

  get(name: string): Cluster {
    if (!this.cluster) throw new Problem(404, `there is no cluster "${name}". Register it with PUT.`);
    return this.cluster;
  }

  put(name: string, body: unknown): Promise<void> {
    return this.#inTurn(async () => {
      const settings = checkCluster(body, this.cluster?.access.settings, this.platform);
      if (this.cluster) return this.cluster.configure(settings);
      // The name first: a cluster that the directory lacked would have no watchdog.
      await this.#registry.add(name);
      this.cluster = Cluster.create(this.platform, name, settings);
    });
  }

  delete(name: string): Promise<void> {
    return this.#inTurn(async () => {
      this.get(name).stop();
      this.cluster = undefined;
      await this.#registry.erase(name);
    });
  }

  /** Other requests run while one waits for the directory. */
  #inTurn(work: () => Promise<void>): Promise<void> {
    const turn = this.#changing.then(work);
    this.#changing = turn.catch(() => {});
    return turn;
  }
}
