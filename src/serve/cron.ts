import type { Miniflare, WorkerOptions } from "miniflare";
import { USER_AGENT } from "../version.ts";
import { CRON, DEPLOYMENT } from "./deployment.ts";
import { HELPER_EXPORT, helperConfig } from "./helper-worker.ts";

const NAME = "cron";
const HANDLER = `async fetch(request, env) {
  return new Response((await env.WORKER.scheduled({ cron: await request.text() })).outcome);
}`;

/**
 * miniflare fires no cron trigger, and its own route for doing so would be open on the public port.
 * This second Worker does it, from a loopback port of its own.
 */
export const CRON_WORKER: WorkerOptions = {
  config: {
    ...helperConfig(NAME, HANDLER),
    compatibilityFlags: ["service_binding_extra_handlers"],
    env: { WORKER: { type: "worker", worker: DEPLOYMENT.name } },
  },
  dev: { unsafeDirectSockets: [{ host: "127.0.0.1", entrypoint: HELPER_EXPORT }] },
};

/** Runs the Worker's `scheduled` handler once. For "exit", the Worker saves what it has only in memory. */
export async function fireCron(miniflare: Miniflare, cron: typeof CRON | "exit" = CRON): Promise<void> {
  const request = { method: "POST", body: cron, headers: { "user-agent": USER_AGENT } };
  const response = await fetch(await miniflare.unsafeGetDirectURL(NAME, HELPER_EXPORT), request);
  const outcome = await response.text();
  if (outcome !== "ok") throw new Error(outcome);
}
