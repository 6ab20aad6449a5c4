import type { KubeConfig } from "@kubernetes/client-node";
import { type Dispatcher, fetch } from "undici";
import { unlessAborted } from "../../kube/clock.ts";
import type { Connection, Fetch } from "../../kube/connection.ts";
import { equal } from "../../kube/json.ts";
import { USER_AGENT } from "../../version.ts";
import type { Credentials, Tls } from "./credentials.ts";
import { dispatcherFor, forRequests } from "./dispatcher.ts";
import { loginOf } from "./login.ts";

/** A connection whose `fetch` adds the credentials, and renews them after a 401. Idle, it does not keep the process alive. */
export interface NodeConnection extends Connection {
  fetch: Fetch;
}

type Prepared = Credentials & { dispatcher: Dispatcher };

/** Connects to the current context of `config`. `route` makes the connections, unless the cluster has a `proxy-url`. */
export function connect(config: KubeConfig, route?: (tls: Tls) => Dispatcher): NodeConnection {
  // Only 0.x has this. Its API clients answer in another shape, and its authentication is not that of later versions.
  if ("applyToRequest" in config) {
    throw new TypeError(
      "this KubeConfig is from @kubernetes/client-node 0.x. Watchpost needs version 1 or 2: upgrade it.",
    );
  }
  const server = config.getCurrentCluster()?.server;
  if (!server) throw new Error("the KubeConfig has no current cluster. Load it, and set its current context.");
  const { origin } = new URL(server);
  const login = loginOf(config);

  let pool: { tlsIdentity: string; dispatcher: Dispatcher | undefined } | undefined;
  const prepare = async (): Promise<Prepared> => {
    const credentials = await login.credentials();
    const { tls, tlsIdentity, impersonation } = credentials;
    if (pool?.tlsIdentity !== tlsIdentity) {
      // Requests under way run to their end.
      pool?.dispatcher?.close().catch(() => {});
      const proxyUrl = config.getCurrentCluster()?.proxyUrl;
      pool = { tlsIdentity, dispatcher: route && !proxyUrl ? route(tls) : dispatcherFor(tls, proxyUrl) };
    }
    return { ...credentials, dispatcher: forRequests(pool.dispatcher, impersonation) };
  };

  const prepared = (signal: RequestInit["signal"]): Promise<Prepared> => {
    if (config.getCurrentCluster()?.server !== server) {
      throw new Error(`the KubeConfig no longer points at ${server}. Make a new connection for another context.`);
    }
    return unlessAborted(prepare(), signal);
  };

  async function send(url: string, init: RequestInit, { headers: own, dispatcher }: Prepared): Promise<Response> {
    const headers = new Headers(init.headers);
    if (!headers.has("user-agent")) headers.set("user-agent", USER_AGENT);
    for (const [name, value] of Object.entries(own)) headers.set(name, value);
    const request = { ...init, headers: [...headers], dispatcher, redirect: "manual" };
    const onAnswer = login.expectAnswer();
    const response = await (fetch as unknown as Fetch)(url, request as RequestInit);
    onAnswer(response.status);
    return response;
  }

  return {
    server,
    async fetch(url, init) {
      if (new URL(url).origin !== origin) throw new Error(`this connection's credentials are only for ${origin}.`);
      const first = await prepared(init.signal);
      const response = await send(url, init, first);
      // A refused request had no effect, so it can be sent again, unless its body may have been used up.
      if (response.status !== 401 || (init.body && typeof init.body !== "string")) return response;
      const discard = (): void => void response.body?.cancel().catch(() => {});
      try {
        const second = await prepared(init.signal);
        if (second.tlsIdentity === first.tlsIdentity && equal(second.headers, first.headers)) return response;
        discard();
        return await send(url, init, second);
      } catch (error) {
        discard();
        throw error;
      }
    },
  };
}
