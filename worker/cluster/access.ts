import { problemOf } from "../../src/informer/reflector/health.ts";
import { createClient, type KubeClient } from "../../src/kube/client.ts";
import { KubeError, toKubeError } from "../../src/kube/errors.ts";
import type { KubeObject } from "../../src/kube/types.ts";
import type { Stored } from "../db/index.ts";
import type { Context } from "../log/index.ts";
import { type ClusterSettings, type Failure, originOf } from "../settings/index.ts";
import { type ClusterRecord, objectionToServer, routeOf } from "./cluster-record.ts";
import type { Connections } from "./connections.ts";
import { readClaims, renewalTime, requestToken } from "./token.ts";

/** How a cluster is reached: its settings, its present token, and the check that it is still the same cluster. */
export class Access {
  readonly #context: Context;
  readonly #connections: Connections;
  readonly #record: Stored<ClusterRecord>;
  #current = new AbortController();
  #verifying: Promise<void> | undefined;
  renewalError: Failure | undefined;

  constructor(context: Context, connections: Connections, record: Stored<ClusterRecord>) {
    this.#context = context;
    this.#connections = connections;
    this.#record = record;
  }

  get settings(): ClusterSettings {
    return this.#record.value.settings;
  }

  get tokenExpiresAt(): number | undefined {
    return readClaims(this.#token)?.expiresAt;
  }

  get tokenRenewalAt(): number | undefined {
    const claims = readClaims(this.#token);
    return claims && renewalTime(claims);
  }

  get #token(): string | undefined {
    return this.#record.value.renewedToken ?? this.settings.token;
  }

  /** Why the stored settings may not be used, if so. */
  get unusable(): KubeError | undefined {
    const { fault } = this.#record;
    const objection = !fault && objectionToServer(this.settings, this.#context.platform);
    if (objection) return new KubeError("Invalid", `the cluster's server ${objection}.`);
    return fault
      ? new KubeError("Invalid", `the cluster's stored settings are not valid (${fault}). Correct them.`)
      : undefined;
  }

  /** `watch` is the one whose share of the connections it uses. `onStart` hears when a request has got one. */
  client(watch = "", onStart?: () => void): KubeClient {
    const { platform } = this.#context;
    const { server, headers, binding } = this.settings;
    const { unusable } = this;
    const fetch = binding ? platform.binding(binding) : platform.fetch;
    if (unusable || !fetch) {
      const unbound = `the Worker has no binding "${binding}" any more. Restore it, or change the setting.`;
      const refuse = (): Promise<never> => Promise.reject(unusable ?? new KubeError("Unreachable", unbound));
      return { json: refuse, stream: refuse };
    }
    return this.#connections.client(watch, fetch, (shared) => {
      onStart?.();
      return createClient({ server, headers, token: this.#token, fetch: shared }, platform.clock, platform.openReader);
    });
  }

  replace(settings: ClusterSettings): void {
    const { token, uid, server } = this.settings;
    // Whoever knows the first token, long expired, must not be able to have the present one sent to them.
    const sameHolder = settings.token === token && originOf(settings.server) === originOf(server);
    this.#record.amend({
      settings,
      renewedToken: sameHolder ? this.#record.value.renewedToken : undefined,
      verifiedRoute: settings.uid === uid ? this.#record.value.verifiedRoute : undefined,
    });
    this.#context.db.onCommit(() => {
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
    const { clock, report } = this.#context.platform;
    const { signal } = this.#current;
    const claims = readClaims(this.#token);
    if (!this.settings.renewToken || !claims) return;
    if (this.#record.value.renewedToken && clock.now() < renewalTime(claims)) return;
    try {
      await this.verify();
      const renewedToken = await requestToken(this.client(), claims, signal);
      await this.#record.prepare({ renewedToken });
      signal.throwIfAborted();
      this.#record.amend({ renewedToken });
      this.renewalError = undefined;
      report("info", "token renewed");
    } catch (error) {
      if (signal.aborted) return;
      this.renewalError = problemOf(toKubeError(error), clock.now());
      report("warn", this.renewalError.message, { reason: this.renewalError.reason });
    }
  }

  async #verify(signal: AbortSignal): Promise<void> {
    const request = { action: "reach the cluster", path: "/api/v1/namespaces/kube-system", signal };
    const namespace = await this.client()
      .json<KubeObject>(request)
      .catch((error: unknown) => {
        if (![403, 404].includes(toKubeError(error).code ?? 0)) throw error;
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
      this.#record.amend({ settings: { ...this.settings, uid: found }, verifiedRoute: route });
    }
  }
}
