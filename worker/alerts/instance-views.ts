/** How an alert's instances read back. */
import { z } from "zod";
import { isAmong } from "../../src/kube/sets.ts";
import { joinKey } from "../../src/kube/types.ts";
import { decodeToken, encodeToken } from "../base/continue-token.ts";
import { type AlertInstance, isWhole, type Share } from "../settings/index.ts";
import type { AlertsContext } from "./context.ts";
import type { Extent, Instance, Instances } from "./instances.ts";
import { firedOf, MOST_SUBJECTS } from "./notices.ts";

export interface InstancePage {
  items: AlertInstance[];
  metadata: { continue: string | undefined };
}

const MANY = { instances: 1000, waitMs: 5000 };

export class InstanceViews {
  readonly #context: AlertsContext;
  readonly #instances: Instances;
  /** Counting reads every firing instance, so it waits for a change, and where there are many, for some time too. */
  #unsent = { revision: "", count: 0, until: 0 };

  constructor(context: AlertsContext, instances: Instances) {
    this.#context = context;
    this.#instances = instances;
  }

  /** How many are firing, and were taken by no webhook. */
  get unsent(): number {
    const takers = this.#context.takers();
    const revision = `${takers.revision} ${this.#instances.revision}`;
    const [now, { firing }] = [this.#context.platform.clock.now(), this.#instances.counts];
    if (this.#unsent.revision === revision || (firing > MANY.instances && now < this.#unsent.until))
      return this.#unsent.count;
    let count = 0;
    for (const page of firing > 0 ? this.#instances.firing() : []) {
      count += page.length - takers.countTaken(page.flatMap((instance) => firedOf(instance)?.data.instance ?? []));
    }
    this.#unsent = { revision, count, until: now + MANY.waitMs };
    return count;
  }

  page(query: { limit: number; continue?: string | undefined }, share: Share): InstancePage {
    const [after] = query.continue ? decodeToken(query.continue, z.tuple([z.string()])) : [""];
    const found = this.#instances.after(after, query.limit + 1);
    const last = found.length > query.limit ? found.at(-2) : undefined;
    const takers = isWhole(share) ? this.#context.takers() : undefined;
    const items = found.slice(0, query.limit).flatMap((instance) => {
      const extent = this.#instances.extentOf(instance.id);
      return this.#isShared(instance, extent, share) ? this.#view(instance, extent, takers) : [];
    });
    return { items, metadata: { continue: last && encodeToken([last.id]) } };
  }

  /** An alert that was pointed at another watch has instances that still speak of the first. */
  #isShared(instance: Instance, { count, watches }: Extent, { watches: shared }: Share): boolean {
    if (!shared) return true;
    const ids = new Set(this.#context.watches.named(shared).map(({ record }) => record.id));
    const data = firedOf(instance)?.data;
    const hasFiredWithin = data ? (data.watches ?? [data.watch]).every((name) => isAmong(shared, name)) : count > 0;
    return hasFiredWithin && watches.every((id) => ids.has(id));
  }

  #view(instance: Instance, { count }: Extent, takers: ReturnType<AlertsContext["takers"]> | undefined): AlertInstance {
    const { id, label, since, cleared } = instance;
    const fired = firedOf(instance);
    const format = (time?: number | null): string | undefined => (time ? new Date(time).toISOString() : undefined);
    return {
      group: label,
      state: fired ? "firing" : "pending",
      instance: fired?.data.instance,
      since: new Date(since).toISOString(),
      firedAt: format(fired?.at),
      clearedAt: format(cleared),
      summary: fired?.data.summary,
      webhooks: fired && takers?.of(fired.data.instance),
      count,
      subjects: this.#instances.matchesOf(id, MOST_SUBJECTS).map(({ namespace, name }) => joinKey(namespace, name)),
    };
  }
}
