import { addAbortListener } from "node:events";
import { HttpMethod, type KubeConfig, RequestContext } from "@kubernetes/client-node";
import { Agent, type Dispatcher, fetch } from "undici";
import type { Connection, Fetch } from "../../kube/connection.ts";
import { type Credentials, resolveCredentials } from "./credentials.ts";

/** A connection whose `fetch` adds the credentials. Idle, it does not keep the process alive. */
export interface NodeConnection extends Connection {
  fetch: Fetch;
}

// A watch may be quiet for any length of time, and its reader has a deadline of its own. Over HTTP/2, a
// reconnect would be sent down the very connection that went silent.
const forWatching: Dispatcher.DispatcherComposeInterceptor = (dispatch) => (options, handler) =>
  dispatch({ ...options, bodyTimeout: 0, allowH2: false } as typeof options, handler);

/** Connects to the current context of `config`. */
export function connect(config: KubeConfig): NodeConnection {
  const server = config.getCurrentCluster()?.server;
  if (!server) throw new Error("the KubeConfig has no current cluster. Load it, and set its current context.");
  const { origin } = new URL(server);

  let pool: { tlsIdentity: string; dispatcher: Dispatcher } | undefined;
  const prepare = async (): Promise<Credentials & { dispatcher: Dispatcher }> => {
    const credentials = await resolveCredentials(config);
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

  // Requests that start together share one run of an exec plugin.
  let preparing: ReturnType<typeof prepare> | undefined;
  return {
    server,
    async fetch(url, init) {
      if (new URL(url).origin !== origin) throw new Error(`this connection's credentials are only for ${origin}.`);
      if (config.getCurrentCluster()?.server !== server) {
        throw new Error(`the KubeConfig no longer points at ${server}. Make a new connection for another context.`);
      }
      preparing ??= prepare().finally(() => {
        preparing = undefined;
      });
      const { headers: credentials, dispatcher } = await unlessAborted(preparing, init.signal);
      const headers = new Headers(init.headers);
      for (const [name, value] of Object.entries(credentials)) headers.set(name, value);
      const request = { ...init, headers: [...headers], dispatcher, redirect: "manual" };
      return (fetch as unknown as Fetch)(url, request as RequestInit);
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
