import { messageOf } from "../../src/kube/errors.ts";
import type { Platform } from "../base/platform.ts";
import { Refusal } from "../base/refusal.ts";
import { checkWebhook } from "../delivery/index.ts";
import { type ClusterSettings, parseSettings, watchSettings } from "../settings/index.ts";
import { Cluster } from "./cluster.ts";
import { checkCluster } from "./cluster-record.ts";

export interface Registry {
  add(name: string): Promise<void>;
  /** Removes all that is stored, and then the name. */
  erase(name: string): Promise<void>;
}

/** The place of one cluster, which may be empty, or hold one that cannot be opened. */
export class Host {
  readonly #platform: Platform;
  readonly #registry: Registry;
  #changing: Promise<unknown> = Promise.resolve();
  #cluster: Cluster | undefined;
  #fault: string | undefined;

  constructor(platform: Platform, registry: Registry) {
    this.#platform = platform;
    this.#registry = registry;
    this.#open(() => Cluster.open(platform));
  }

  get exists(): boolean {
    return this.#cluster !== undefined || this.#fault !== undefined;
  }

  /** Throws if there is one that cannot be opened. */
  get cluster(): Cluster | undefined {
    this.#retry();
    if (!this.#fault) return this.#cluster;
    throw new Refusal(
      "unavailable",
      `the cluster cannot be opened: ${this.#fault}. PUT its settings again, or delete it.`,
    );
  }

  get(name: string): Cluster {
    const { cluster } = this;
    if (!cluster) throw new Refusal("missing", `there is no cluster "${name}". Register it with PUT.`);
    return cluster;
  }

  /** These return the settings that would be stored. They need no cluster, so that a whole file can be checked first. */
  readonly check = {
    cluster: (_: string, body: unknown): ClusterSettings => checkCluster(body, this.#cluster?.settings, this.#platform),
    watch: (name: string, body: unknown) =>
      this.cluster?.watches.check(name, body) ?? parseSettings(watchSettings, body),
    webhook: (name: string, body: unknown) =>
      this.cluster?.webhooks.check(name, body) ?? checkWebhook(body, undefined, this.#platform),
  };

  async put(name: string, body: unknown): Promise<void> {
    this.#retry();
    const settings = this.check.cluster(name, body);
    if (this.#cluster) return this.#cluster.configure(settings);
    // The name first: a cluster that the directory lacked would have no watchdog.
    await this.#registry.add(name);
    if (this.#cluster) return this.put(name, body);
    this.#open(() => Cluster.create(this.#platform, name, settings));
  }

  async delete(name: string): Promise<void> {
    if (!this.#fault) this.get(name).stop();
    this.#cluster = this.#fault = undefined;
    await this.#registry.erase(name);
  }

  /** Changes of settings go one at a time, since other requests run while one of them waits. */
  inTurn<T>(work: () => Promise<T>): Promise<T> {
    const turn = this.#changing.then(work);
    this.#changing = turn.catch(() => {});
    return turn;
  }

  /** The cause of a fault may have passed. */
  #retry(): void {
    if (this.#fault) this.#open(() => Cluster.open(this.#platform));
  }

  #open(open: () => Cluster | undefined): void {
    try {
      this.#cluster = open();
      this.#fault = undefined;
    } catch (error) {
      this.#fault = messageOf(error).replace(/\.$/, "");
      this.#platform.report("error", `cannot open the cluster: ${this.#fault}`);
    }
  }
}
