import type { MiniflareOptions, WorkerOptions } from "miniflare";
import { CRON_WORKER } from "./cron.ts";
import { DEPLOYMENT } from "./deployment.ts";
import { HELPER_EXPORT } from "./helper-worker.ts";
import { type FetchHandler, toNodeHandler } from "./http-bridge.ts";
import { directNetwork } from "./network.ts";
import { proxiedNetwork } from "./proxied-network.ts";
import type { ProxyRoute } from "./proxy.ts";

export interface WorkerDefinition {
  /** The bundled Worker's text. */
  script: string;
  /** The Worker's variables. Defaults to the environment's `WATCHPOST_*`. */
  settings?: Record<string, string> | undefined;
  /** Each answers the Worker's `env.NAME.fetch()`. The URL's scheme is always `http:`. */
  serviceBindings?: Record<string, FetchHandler> | undefined;
  /** Answers the Worker's global `fetch` in place of the network. */
  outbound?: FetchHandler | undefined;
  /** The way to the network, where that is not direct. */
  proxy?: ProxyRoute | undefined;
  /** Compatibility flags besides those of wrangler.toml. */
  extraFlags?: string[] | undefined;
}

/** The `WATCHPOST_*` variables that have a value, without the white space that pasting adds. */
export function settingsFrom(environment: NodeJS.ProcessEnv): Record<string, string> {
  const entries = Object.entries(environment).map(([name, value]) => [name, value?.trim()]);
  return Object.fromEntries(entries.filter(([name, value]) => name?.startsWith("WATCHPOST_") && value));
}

/** Describes the Worker to miniflare, with everything off that would reach beyond this machine. */
export function miniflareOptions(definition: WorkerDefinition): MiniflareOptions {
  const { script, settings = settingsFrom(process.env), serviceBindings = {}, outbound, extraFlags = [] } = definition;
  const { name, compatibilityDate, durableObjects } = DEPLOYMENT;
  const env: WorkerOptions["config"]["env"] = {};
  const exports: WorkerOptions["config"]["exports"] = {};
  for (const [variable, value] of Object.entries(settings)) env[variable] = { type: "text", value };
  // miniflare's own `fetch` bindings never learn that the Worker hung up, which would leak every watch.
  for (const [binding, handler] of Object.entries(serviceBindings)) {
    env[binding] = { type: "node-handler", handler: toNodeHandler(handler) };
  }
  for (const [binding, exportName] of Object.entries(durableObjects)) {
    env[binding] = { type: "durable-object", worker: name, exportName };
    exports[exportName] = { type: "durable-object", storage: "sqlite" };
  }
  const network = definition.proxy && proxiedNetwork(definition.proxy());
  if (!outbound)
    env.WATCHPOST_NETWORK = network
      ? { type: "worker", worker: network.config.name, exportName: HELPER_EXPORT }
      : directNetwork();
  const worker: WorkerOptions = {
    config: {
      name,
      compatibilityDate,
      compatibilityFlags: [...DEPLOYMENT.compatibilityFlags, ...extraFlags],
      manifest: { mainModule: "worker.js", modules: { "worker.js": { type: "esm", contents: script } } },
      env,
      exports,
    },
    dev: {
      outboundService: outbound && { type: "node-handler", handler: toNodeHandler(outbound) },
      stripCfConnectingIp: false,
    },
  };
  return {
    workers: [worker, CRON_WORKER, ...(network ? [network] : [])],
    cf: false,
    telemetry: { enabled: false },
    enableDevRegistry: false,
    logRequests: false,
  };
}
