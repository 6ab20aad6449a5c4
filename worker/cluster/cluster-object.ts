import { DurableObject } from "cloudflare:workers";
import { directoryOf, type Env } from "../env.ts";
import { Problem } from "../problem.ts";
import { clusterApp } from "../routes/cluster-app.ts";
import { cloudflarePlatform } from "./cloudflare.ts";
import { HEARTBEAT_MS } from "./cluster.ts";
import { Host } from "./host.ts";
import { type Sample, samplesOf } from "./metrics.ts";
import { type ObjectsAnswer, type ObjectsRequest, queryObjects } from "./queries.ts";
import { viewCluster } from "./views.ts";

/** The Durable Object of one cluster. Whatever wakes it also starts its watches and deliveries. */
export class ClusterObject extends DurableObject<Env> {
  readonly #host: Host;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    this.#host = new Host(cloudflarePlatform(ctx, env), {
      add: async (name) => directoryOf(env).add(name),
      erase: async (name) => {
        await ctx.storage.deleteAlarm();
        await ctx.storage.deleteAll();
        await directoryOf(env).remove(name);
      },
    });
  }

  override async fetch(request: Request): Promise<Response> {
    const response = await clusterApp.fetch(request, { host: this.#host });
    if (request.method !== "GET") this.#host.cluster?.arm();
    return response;
  }

  override async alarm(): Promise<void> {
    await this.#host.cluster?.heartbeat();
  }

  /** Sets the alarm again if it is missing or overdue, as has been known to happen. */
  async checkAlarm(): Promise<void> {
    const at = await this.ctx.storage.getAlarm();
    if (at === null || at < Date.now() - 3 * HEARTBEAT_MS) this.#host.cluster?.rearm();
  }

  /** The cluster as `GET` shows it, in JSON. */
  view(): string | undefined {
    return this.#host.cluster && JSON.stringify(viewCluster(this.#host.cluster));
  }

  samples(): Sample[] | undefined {
    return this.#host.cluster && samplesOf(this.#host.cluster);
  }

  hasWatch(name: string): boolean {
    return this.#host.cluster?.watches.find(name) !== undefined;
  }

  /** `undefined` where the cluster has no such watch. */
  async objects(watch: string, request: ObjectsRequest): Promise<ObjectsAnswer | { refusal: string } | undefined> {
    const { cluster } = this.#host;
    if (!cluster?.watches.find(watch)) return undefined;
    return queryObjects(cluster, watch, request).catch((error: unknown) => {
      if (error instanceof Problem) return { refusal: error.message };
      throw error;
    });
  }
}
