import { SocksClient } from "socks";
import { Agent, buildConnector, type Dispatcher, getGlobalDispatcher, ProxyAgent } from "undici";
import type { Tls } from "./credentials.ts";

// Under the minute after which some load balancers drop an idle connection.
export const KEEP_ALIVE = { keepAlive: true, keepAliveInitialDelay: 30_000 };

/** The connections to one cluster. As in client-node, one that needs no setting of its own has none, and uses the global ones. */
export function dispatcherFor(tls: Tls, proxyUrl: string | undefined): Dispatcher | undefined {
  if (proxyUrl?.startsWith("socks")) return new Agent({ connect: throughSocks(new URL(proxyUrl), tls) });
  if (proxyUrl) return new ProxyAgent({ uri: proxyUrl, requestTls: tls, proxyTls: KEEP_ALIVE });
  return Object.keys(tls).length > 0 ? new Agent({ connect: { ...tls, ...KEEP_ALIVE } }) : undefined;
}

/**
 * A watch may be quiet for any length of time, and its reader has a deadline of its own. Over HTTP/2, a reconnect would
 * be sent down the very connection that went silent. `fetch` would join the values of one of `headers` with commas.
 */
export function forRequests(dispatcher: Dispatcher | undefined, headers: Record<string, string[]>): Dispatcher {
  return (dispatcher ?? getGlobalDispatcher()).compose((dispatch) => (options, handler) => {
    const changed = { ...options, headers: { ...options.headers, ...headers }, bodyTimeout: 0, allowH2: false };
    return dispatch(changed as typeof options, handler);
  });
}

/** A URL has an IPv6 address in brackets, which sockets do not take. */
export const unbracketed = (host: string): string => host.replace(/^\[|\]$/g, "");

function throughSocks(url: URL, tls: Tls): buildConnector.connector {
  const secure = buildConnector({ ...tls, ...KEEP_ALIVE, allowH2: false });
  const proxy = {
    type: url.protocol.startsWith("socks4") ? (4 as const) : (5 as const),
    host: unbracketed(url.hostname),
    port: Number(url.port) || 1080,
    userId: decodeURIComponent(url.username),
    password: decodeURIComponent(url.password),
  };
  return (options, callback) => {
    const isTls = options.protocol === "https:";
    const destination = { host: unbracketed(options.hostname), port: Number(options.port) || (isTls ? 443 : 80) };
    SocksClient.createConnection({ command: "connect", proxy, destination }).then(
      ({ socket }) => {
        if (isTls)
          secure({ ...options, servername: tls.servername ?? options.servername, httpSocket: socket }, callback);
        else callback(null, socket);
      },
      // The error's own options hold the proxy's password.
      (error: Error) => callback(new Error(`the SOCKS proxy ${url.host} failed: ${error.message}`), null),
    );
  };
}
