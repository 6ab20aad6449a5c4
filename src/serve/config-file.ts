/** `serve --config`: a file for `apply`, applied at the start and again whenever it changes. */
import { setTimeout } from "node:timers/promises";
import type { Api } from "../api/index.ts";
import { carryOut, type Outcome, plan } from "../cli/config/plan.ts";
import { type Config, parseConfig } from "../cli/config/read.ts";
import { Mistakes } from "../cli/config/source.ts";
import { Failure } from "../cli/output/terminal.ts";
import { readTextFile } from "../node/text-file.ts";
import { pauseLeftWebhooks } from "./left-webhooks.ts";
import { log } from "./log.ts";

export interface ConfigFileOptions {
  file: string;
  prune: boolean;
  dataDir: string;
  /** The cluster that `serve` reads itself, and the settings that lead to it. */
  own: { name: string; route: object } | undefined;
}

/** A ConfigMap changes by the swap of a symlink above the file, which no watch on the file would notice. */
const POLL_MS = 1000;
export const RETRY_MS = 10_000;

export function loadConfig(file: string): Config {
  return parseConfig(file, readTextFile(file, "config file"), process.env);
}

/**
 * Applies the file, and goes on following it. If the first try fails, it rejects unless `hasEarlier` says that Watchpost
 * has settings from an earlier run to go on with.
 */
export async function followConfig(api: Api, options: ConfigFileOptions, hasEarlier: boolean): Promise<void> {
  const { file } = options;
  const read = (): string | undefined => {
    try {
      return readTextFile(file, "config file");
    } catch {
      return undefined;
    }
  };
  let [tried, retryAt] = [read(), Infinity];
  const refuse = (error: Error): void => {
    const lines = error instanceof Failure ? error.lines : [error.message];
    // A mistake stays one until the file changes. Anything else may pass.
    if (!(error instanceof Mistakes) && tried !== undefined) retryAt = Date.now() + RETRY_MS;
    for (const message of [...lines, "The last good settings go on."]) log("error", message);
  };
  await apply(api, options).catch((error) => (hasEarlier ? refuse(error) : Promise.reject(error)));
  void (async () => {
    for (let seen = tried; ; await setTimeout(POLL_MS, undefined, { ref: false })) {
      const before = seen;
      seen = read();
      // One that is still changing may be half written.
      if (seen !== before || (seen === tried && Date.now() < retryAt)) continue;
      [tried, retryAt] = [seen, Infinity];
      await apply(api, options).catch(refuse);
    }
  })();
}

async function apply(api: Api, { file, prune, dataDir, own }: ConfigFileOptions): Promise<void> {
  const config = loadConfig(file);
  const { settings = {} } = config.clusters.find(({ name }) => name === own?.name) ?? {};
  // With none, it is left as it is.
  if (Object.keys(settings).length > 0) Object.assign(settings, own?.route);
  for (const step of await plan(api, config, { prune })) {
    if (step.outcome.action !== "unchanged") report(await carryOut(api, step));
  }
  await pauseLeftWebhooks(api, config, dataDir);
  log("info", `${file} is applied`);
}

/** A log is no place for a credential. */
function report({ kind, cluster, name, action, changes, dropped, secret, token }: Outcome): void {
  log(dropped ? "warn" : "info", `${kind} ${name} ${action}`, { cluster, changes, dropped });
  if (secret)
    log("warn", `webhook ${name} has a generated secret, which is not logged. To verify its requests, give it one.`, {
      cluster,
    });
  if (token) log("warn", `token ${name} is not logged. To learn one, revoke it and run "watchpost token create".`);
}
