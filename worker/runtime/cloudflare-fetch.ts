/** The ways out of a Worker, each as a `fetch`. */
import { unlessAborted } from "../../src/kube/clock.ts";
import type { Fetch } from "../../src/kube/connection.ts";
import type { Env } from "../fleet/index.ts";
import { isPublicIp } from "../settings/index.ts";

/** Cloudflare answers a request to an IP address itself, with a page that does not say why. */
export const cloudflareFetch: Fetch = async (url, init) => {
  const response = await fetch(url, init);
  if (response.status !== 403 || response.headers.get("content-type")?.includes("json") || !isPublicIp(url))
    return response;
  await response.body?.cancel();
  throw new Error("a Worker on Cloudflare cannot fetch an IP address. Give it a DNS name");
};

function bindingOf(env: Env, name: string): Partial<Fetcher & Queue> | undefined {
  return Object.hasOwn(env, name) ? (env as unknown as Record<string, Fetcher & Queue>)[name] : undefined;
}

export function bindingFetch(env: Env, name: string): Fetch | undefined {
  const binding = bindingOf(env, name);
  if (typeof binding?.fetch !== "function") return undefined;
  return (url, init) => (binding as Fetcher).fetch(url, init);
}

/** A service binding seems to have every method, since any may be one of its Worker's. */
export function queueFetch(env: Env, name: string): Fetch | undefined {
  const binding = bindingOf(env, name);
  if (typeof binding?.sendBatch !== "function" || typeof binding.fetch === "function") return undefined;
  return async (_, { body, signal }) => {
    const sent = (binding as Queue).send(await new Response(body).json(), { contentType: "json" });
    await unlessAborted(sent, signal);
    return new Response(null, { status: 202 });
  };
}
