import { runCli } from "../../src/cli/program.ts";

/** A Worker with Watchpost's classes and none of its logic, for testing the runner alone. */
export const STAND_IN = `
import { DurableObject } from "cloudflare:workers";
export class ClusterObject extends DurableObject {
  count(key, step) {
    this.ctx.storage.kv.put(key, (this.ctx.storage.kv.get(key) ?? 0) + step);
    return this.ctx.storage.kv.get(key);
  }
  remember(key, json) {
    if (json) this.ctx.storage.kv.put(key, JSON.parse(json));
    return this.ctx.storage.kv.get(key) ?? null;
  }
}
export class DirectoryObject extends DurableObject {}
export class RelayObject extends DurableObject {}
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
    if (pathname.startsWith("/v1/clusters/")) return Response.json(await object.remember(pathname, await request.text()));
    const abort = new AbortController();
    const method = searchParams.get("method") ?? "GET";
    const response = await env.KUBECONFIG_CLUSTER.fetch(searchParams.get("url"), { method, signal: abort.signal });
    if (pathname === "/bound") return response;
    const { value } = await response.body.getReader().read();
    abort.abort();
    return new Response(value);
  },
};`;

/** `watchpost serve` on that Worker, for `spawnServe`. */
export const STAND_IN_SERVE = [process.execPath, import.meta.filename, "serve"];

if (process.argv[1] === import.meta.filename) await runCli(process.argv.slice(2), { loadWorker: async () => STAND_IN });
