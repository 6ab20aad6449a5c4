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

  async put(name: string, body: unknown): Promise<void> {
    const settings = checkCluster(body, this.cluster?.access.settings, this.platform);
    if (this.cluster) return this.cluster.configure(settings);
    // The name first: a cluster that the directory lacked would have no watchdog.
    await this.#registry.add(name);
    this.cluster = Cluster.create(this.platform, name, settings);
  }

  async delete(name: string): Promise<void> {
    this.get(name).stop();
    this.cluster = undefined;
    await this.#registry.erase(name);
  }

  /** Changes of settings go one at a time, since other requests run while one of them waits. */
  inTurn<T>(work: () => Promise<T>): Promise<T> {
    const turn = this.#changing.then(work);
    this.#changing = turn.catch(() => {});
    return turn;
  }
}
