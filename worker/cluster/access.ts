import { problemOf, type Problem as StreamProblem } from "../../src/informer/health.ts";
import { createClient, type KubeClient } from "../../src/kube/client.ts";
import { hasReason, KubeError, toKubeError } from "../../src/kube/errors.ts";
import type { KubeObject } from "../../src/kube/types.ts";
import type { Database } from "../log/database.ts";
import { Records } from "../log/records.ts";
import { Undoable } from "../log/undoable.ts";
import type { Platform } from "../platform.ts";
import { Problem } from "../problem.ts";
import { keepCredentials, requirePublicHttps } from "../settings/addresses.ts";
import { type ClusterSettings, clusterSettings } from "../settings/cluster.ts";
import { parseSettings } from "../settings/fields.ts";
import type { Subrequests } from "./subrequests.ts";
import { readClaims, renewalTime, requestToken } from "./token.ts";

export interface ClusterRecord {
  name: string;
  settings: ClusterSettings;
  /** Used in place of `settings.token`, which stays so that sending it again changes nothing. */
  renewedToken?: string | undefined;
  /** The route on which `uid` was last confirmed. */
  verifiedRoute?: string | undefined;
}

export function clusterRecords(db: Database): Records<ClusterRecord> {
  return new Records(db, "cluster");
}

/** Where requests go. When it changes, another cluster may be answering. */
export function routeOf({ server, binding = "" }: ClusterSettings): string {
  return `${binding} ${new URL(server).href.replace(/\/+$/, "")}`;
}

/** Returns the settings that a `PUT` of `body` would store, or throws the reason why not. */
export function checkCluster(body: unknown, stored: ClusterSettings | undefined, platform: Platform): ClusterSettings {
  const given = parseSettings(clusterSettings, body);
  const settings = keepCredentials(given, stored, { body, urlField: "server", fields: ["token", "headers"] });
  if ((body as ClusterSettings).uid === undefined && stored?.uid) settings.uid = stored.uid;
  if (settings.binding && !platform.binding(settings.binding)) {
    throw Problem.ofField("binding", "the Worker has no such binding. Add it to wrangler.toml and deploy");
  }
  if (!settings.binding && !platform.allowPrivateUrls) requirePublicHttps("server", settings.server);
  if (settings.renewToken && !readClaims(settings.token)) {
    throw Problem.ofField("renewToken", 'needs a ServiceAccount token that expires, as from "kubectl create token"');
  }
  return settings;
}

/** How a cluster is reached: its settings, its present token, and the check that it is still the same cluster. */
export class Access {
  readonly #db: Database;
  readonly #platform: Platform;
  readonly #subrequests: Subrequests;
  readonly #record: Undoable<ClusterRecord>;
  #current = new AbortController();
  #verifying: Promise<void> | undefined;
  renewalError: StreamProblem | undefined;

  constructor(db: Database, platform: Platform, subrequests: Subrequests, record: ClusterRecord) {
    this.#db = db;
    this.#platform = platform;
    this.#subrequests = subrequests;
    this.#record = new Undoable(db, record);
  }

  get settings(): ClusterSettings {
    return this.#record.value.settings;
  }

  get tokenExpiresAt(): number | undefined {
    return readClaims(this.#token)?.expiresAt;
  }

  get #token(): string | undefined {
    return this.#record.value.renewedToken ?? this.settings.token;
  }

  client(): KubeClient {
    const { server, headers, binding } = this.settings;
    const { clock, openReader } = this.#platform;
    const fetch = binding ? this.#platform.binding(binding) : this.#platform.fetch;
    const unbound = (): never => {
      throw new KubeError(
        "Unreachable",
        `the Worker has no binding "${binding}" any more. Restore it, or change the setting.`,
      );
    };
    const connection = {
      server,
      headers,
      token: () => this.#token,
      fetch: this.#subrequests.patient(fetch ?? unbound),
    };
    return createClient(connection, clock, openReader);
  }

  replace(settings: ClusterSettings): void {
    const { token, uid, server } = this.settings;
    // Whoever knows the first token, long expired, must not be able to have the present one sent to them.
    const sameHolder = settings.token === token && new URL(settings.server).origin === new URL(server).origin;
    this.#amend({
      settings,
      renewedToken: sameHolder ? this.#record.value.renewedToken : undefined,
      verifiedRoute: settings.uid === uid ? this.#record.value.verifiedRoute : undefined,
    });
    this.#db.onCommit(() => {
      this.stop();
      this.#current = new AbortController();
      this.#verifying = this.renewalError = undefined;
    });
  }

  stop(): void {
    this.#current.abort();
  }

  /** Throws `ClusterChanged` if another cluster answers. Streams that ask at the same time share one request. */
  verify(): Promise<void> {
    const { signal } = this.#current;
    this.#verifying ??= this.#verify(signal).finally(() => {
      if (!signal.aborted) this.#verifying = undefined;
    });
    return this.#verifying;
  }

  /** The first renewal comes at once, so that a missing right shows while someone is looking. */
  async renewIfDue(): Promise<void> {
    const { clock, log } = this.#platform;
    const { signal } = this.#current;
    const claims = readClaims(this.#token);
    if (!this.settings.renewToken || !claims) return;
    if (this.#record.value.renewedToken && clock.now() < renewalTime(claims)) return;
    try {
      await this.verify();
      const renewedToken = await requestToken(this.client(), claims, signal);
      signal.throwIfAborted();
      this.#amend({ renewedToken });
      this.renewalError = undefined;
      log("info", "token renewed");
    } catch (error) {
      if (signal.aborted) return;
      this.renewalError = problemOf(toKubeError(error), clock.now());
      log("warn", this.renewalError.message, { reason: this.renewalError.reason });
    }
  }

  async #verify(signal: AbortSignal): Promise<void> {
    const request = { action: "reach the cluster", path: "/api/v1/namespaces/kube-system", signal };
    const namespace = await this.client()
      .json<KubeObject>(request)
      .catch((error: unknown) => {
        if (!hasReason(error, "Forbidden", "NotFound")) throw error;
      });
    signal.throwIfAborted();
    const found = namespace?.metadata?.uid;
    const { uid } = this.settings;
    const route = routeOf(this.settings);
    if (!found) {
      if (!uid || this.#record.value.verifiedRoute === route) return;
      throw new KubeError(
        "ClusterChanged",
        "cannot tell whether this is the same cluster, since kube-system is not readable. Check the server's URL and let the token get that namespace, or set uid to null.",
      );
    }
    if (uid && found !== uid) {
      throw new KubeError(
        "ClusterChanged",
        `another cluster answers: kube-system has the UID ${found}, not ${uid}. Correct the server's URL, or set uid to ${found} to accept it.`,
      );
    }
    if (!uid || this.#record.value.verifiedRoute !== route) {
      this.#amend({ settings: { ...this.settings, uid: found }, verifiedRoute: route });
    }
  }

  #amend(fields: Partial<ClusterRecord>): void {
    const record = { ...this.#record.value, ...fields };
    clusterRecords(this.#db).put(record);
    this.#record.set(record);
  }
}
