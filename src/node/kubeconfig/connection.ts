import { addAbortListener } from "node:events";
import { HttpMethod, type KubeConfig, RequestContext } from "@kubernetes/client-node";
import { Agent, type Dispatcher, fetch } from "undici";
import type { Connection, Fetch } from "../../kube/connection.ts";
import { equal } from "../../kube/json.ts";
import { USER_AGENT } from "../../version.ts";
import type { Credentials } from "./credentials.ts";
import { loginOf } from "./login.ts";

/** A connection whose `fetch` adds the credentials, and renews them after a 401. Idle, it does not keep the process alive. */
export interface NodeConnection extends Connection {
  fetch: Fetch;
}

type Prepared = Credentials & { dispatcher: Dispatcher };

// A watch may be quiet for any length of time, and its reader has a deadline of its own. Over HTTP/2, a
// reconnect would be sent down the very connection that went silent.
const forWatching: Dispatcher.DispatcherComposeInterceptor = (dispatch) => (options, handler) =>
  dispatch({ ...options, bodyTimeout: 0, allowH2: false } as typeof options, handler);

/** Connects to the current context of `config`. */
export function connect(config: KubeConfig): NodeConnection {
  const server = config.getCurrentCluster()?.server;
  if (!server) throw new Error("the KubeConfig has no current cluster. Load it, and set its current context.");
  const { origin } = new URL(server);
  const login = loginOf(config);

  let pool: { tlsIdentity: string; dispatcher: Dispatcher } | undefined;
  const prepare = async (): Promise<Prepared> => {
    const credentials = await login.credentials();
    if (pool?.tlsIdentity !== credentials.tlsIdentity) {
      // client-node makes a dispatcher for each request. One is enough for as long as the certificates stay.
      const context = new RequestContext(server, HttpMethod.GET);
      await config.applySecurityAuthentication(context);
      // Requests under way run to their end.
      pool?.dispatcher.close().catch(() => {});
      const dispatcher = (context.getDispatcher() ?? new Agent()).compose(forWatching);
      pool = { tlsIdentity: credentials.tlsIdentity, dispatcher };
    }
    return { ...credentials, dispatcher: pool.dispatcher };
  };

  let preparing: Promise<Prepared> | undefined;
  const prepared = (signal: RequestInit["signal"]): Promise<Prepared> => {
    if (config.getCurrentCluster()?.server !== server) {
      throw new Error(`the KubeConfig no longer points at ${server}. Make a new connection for another context.`);
    }
    preparing ??= prepare().finally(() => {
      preparing = undefined;
    });
    return unlessAborted(preparing, signal);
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

function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal | null | undefined): Promise<T> {
  if (!signal) return promise;
  return new Promise((resolve, reject) => {
    const listener = addAbortListener(signal, () => reject(signal.reason));
    promise.then(resolve, reject).finally(() => listener[Symbol.dispose]());
  });
}
