/** `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`, read as kubectl reads them. */

import { BlockList, isIP } from "node:net";
import { Agent, type Dispatcher, EnvHttpProxyAgent } from "undici";
import { isLoopback } from "../kube/addresses.ts";
import type { Tls } from "../node/kubeconfig/credentials.ts";
import { KEEP_ALIVE, unbracketed } from "../node/kubeconfig/dispatcher.ts";
import { proxySettings } from "../node/proxy-settings.ts";

/** Makes connections that go through the proxy, or around it where the environment says so. */
export type ProxyRoute = (tls?: Tls) => Dispatcher;

/** `undefined` where the environment names no proxy. */
export function proxyFrom(environment: NodeJS.ProcessEnv): ProxyRoute | undefined {
  const { httpProxy, httpsProxy, noProxy } = proxySettings(environment);
  if (!httpProxy && !httpsProxy) return undefined;

  const ranges = rangesIn(noProxy);
  // undici matches names and addresses. It knows no ranges, and would send loopback to the proxy, and https to HTTP_PROXY.
  const isExempt = ({ href, protocol, hostname }: URL): boolean => {
    const address = unbracketed(hostname);
    return isLoopback(href) || (protocol === "https:" && !httpsProxy) || ranges.check(address, familyOf(address));
  };
  return (tls) => {
    const connect = { ...tls, ...KEEP_ALIVE };
    const direct = new Agent({ connect });
    return new EnvHttpProxyAgent({ httpProxy, httpsProxy, noProxy, connect, proxyTls: KEEP_ALIVE }).compose(
      (dispatch) => (options, handler) =>
        isExempt(new URL(String(options.origin))) ? direct.dispatch(options, handler) : dispatch(options, handler),
    );
  };
}

function rangesIn(noProxy: string): BlockList {
  const ranges = new BlockList();
  for (const [range, address = "", bits] of noProxy.matchAll(/([^\s,]+)\/(\d+)/g)) {
    if (!isIP(address)) continue;
    if (Number(bits) > (isIP(address) === 6 ? 128 : 32)) throw new Error(`NO_PROXY: ${range} is not a valid range.`);
    ranges.addSubnet(address, Number(bits), familyOf(address));
  }
  return ranges;
}

function familyOf(address: string): "ipv4" | "ipv6" {
  return isIP(address) === 6 ? "ipv6" : "ipv4";
}
