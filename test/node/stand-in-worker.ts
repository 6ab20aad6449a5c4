/** A Worker with Watchpost's classes and none of its logic, for testing the runner alone. */
export const STAND_IN = `
import { DurableObject } from "cloudflare:workers";
export class ClusterObject extends DurableObject {
  count(key, step) {
    this.ctx.storage.kv.put(key, (this.ctx.storage.kv.get(key) ?? 0) + step);
    return this.ctx.storage.kv.get(key);
  }
}
export class DirectoryObject extends DurableObject {}
export default {
  scheduled: (controller, env) => env.CLUSTERS.getByName("a").count("crons", 1),
  async fetch(request, env) {
    const { pathname, searchParams } = new URL(request.url);
    const object = env.CLUSTERS.getByName("a");
    if (pathname === "/count") return Response.json(await object.count("calls", 1));
    if (pathname === "/crons") return Response.json(await object.count("crons", 0));
    if (pathname === "/settings") return Response.json(Object.entries(env).filter(([, v]) => typeof v === "string"));
    if (pathname === "/log") return new Response(console.log(JSON.stringify({ message: "hello" })));
    if (pathname === "/fetch") return fetch(searchParams.get("url"));
    const abort = new AbortController();
    const method = searchParams.get("method") ?? "GET";
    const response = await env.BOUND.fetch(searchParams.get("url"), { method, signal: abort.signal });
    if (pathname === "/bound") return response;
    const { value } = await response.body.getReader().read();
    abort.abort();
    return new Response(value);
  },
};`;
