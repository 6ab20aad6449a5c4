import { randomBytes } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { note, print } from "../cli/output/terminal.ts";
import { readTextFile } from "../text-file.ts";
import { DEFAULTS, TOKEN_FILE } from "./defaults.ts";
import type { LocalCluster } from "./local-cluster.ts";
import { settingsFrom } from "./miniflare-options.ts";
import { startWorker } from "./start-worker.ts";

export interface ServeOptions {
  port: number;
  host: string;
  dataDir: string;
  kubeconfig?: string;
  context?: string;
  name?: string;
  allowPrivateUrls?: boolean;
}

/** Starts the Worker for `watchpost serve`, and says how to reach it. It runs until the process is ended. */
export async function serve(script: string, options: ServeOptions): Promise<void> {
  const { port, host, dataDir } = options;
  const cluster = await requestedCluster(options);
  const settings = settingsFrom(process.env);
  if (options.allowPrivateUrls) settings.WATCHPOST_ALLOW_PRIVATE_URLS = "true";
  const tokenFile = resolve(dataDir, TOKEN_FILE);
  const knownToken =
    settings.WATCHPOST_TOKEN ?? (existsSync(tokenFile) && readTextFile(tokenFile, "token file").trim());
  const token = knownToken || randomBytes(24).toString("hex");

  const worker = await startWorker({
    script,
    port,
    host,
    dataDir,
    settings: { ...settings, WATCHPOST_TOKEN: token },
    serviceBindings: cluster?.serviceBindings,
    onLog: (text) => print(text.split("\n")),
  });
  void worker.lost.then(({ message }) => {
    note(`error: ${message} Its data is kept: start "watchpost serve" again.`);
    // Not `close`, which would wait for a start that may never end. The tether ends any workerd that is left.
    process.exit(1);
  });
  try {
    if (!knownToken) writeFileSync(tokenFile, `${token}\n`, { mode: 0o600 });
    if (!settings.WATCHPOST_TOKEN) {
      print([`No token is set, so this one is used, and kept in ${tokenFile}:`, `  export WATCHPOST_TOKEN=${token}`]);
    }
    await cluster?.register(worker.url, token);
  } catch (error) {
    await worker.close();
    throw error;
  }
  if (cluster) print(`Cluster "${cluster.name}" is ${cluster.server}`);
  if (port !== DEFAULTS.port || host !== DEFAULTS.host) {
    print(["The other commands need its address:", `  export WATCHPOST_URL=${worker.url}`]);
  }
  print(`Watchpost is listening on ${worker.url}`);
}

async function requestedCluster({ kubeconfig, context, name }: ServeOptions): Promise<LocalCluster | undefined> {
  if (kubeconfig === undefined && context === undefined) {
    if (name) throw new Error("--name names a kubeconfig's cluster. Give --kubeconfig or --context too.");
    return undefined;
  }
  const { localCluster } = await import("./local-cluster.ts");
  return localCluster({ file: kubeconfig, context }, name);
}
