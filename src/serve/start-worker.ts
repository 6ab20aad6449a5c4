import type { ChildProcess } from "node:child_process";
import { join, resolve } from "node:path";
import { Miniflare } from "miniflare";
import { fireCron } from "./cron.ts";
import { lockDataDir } from "./data-lock.ts";
import { DEPLOYMENT } from "./deployment.ts";
import { miniflareOptions, type WorkerDefinition } from "./miniflare-options.ts";
import { endOrphan, superviseWorkerd } from "./orphans.ts";

/** How long a replacement for a crashed workerd may take to listen. */
const RESTART_MS = 60_000;

export interface StartWorkerOptions extends WorkerDefinition {
  dataDir: string;
  /** Defaults to a free one. */
  port?: number | undefined;
  /** Defaults to 127.0.0.1. */
  host?: string | undefined;
  /** Opens workerd's inspector on loopback, for profiling. 0 picks a free port. */
  inspectorPort?: number | undefined;
  /** Gets each line that the Worker logs, and the runner's own as JSON. Defaults to standard output. */
  onLog?: ((line: string) => void) | undefined;
}

export interface RunningWorker {
  /** With no trailing slash. */
  url: string;
  miniflare: Miniflare;
  readonly workerdPid: number;
  /** How often workerd has died and been started again. */
  readonly crashes: number;
  /** Resolves, with the cause, when workerd has died and will not be started again. */
  lost: Promise<Error>;
  close(): Promise<void>;
}

/**
 * Runs the Worker on workerd, with its state in `dataDir`.
 *
 * @example
 * const worker = await startWorker({ script, dataDir: ".watchpost", port: 8787 });
 * await fetch(`${worker.url}/healthz`);
 * await worker.close();
 */
export async function startWorker(options: StartWorkerOptions): Promise<RunningWorker> {
  const { host = "127.0.0.1", port = 0, inspectorPort, onLog = console.log } = options;
  const warn = (message: string) => onLog(JSON.stringify({ level: "warn", message }));
  const dataDir = resolve(options.dataDir);
  const unlock = lockDataDir(dataDir);

  let miniflare: Miniflare;
  let timer: NodeJS.Timeout | undefined;
  let closing: Promise<void> | undefined;
  let workerdPid = 0;
  let crashes = 0;
  const lost = Promise.withResolvers<Error>();
  // miniflare replaces a workerd that had been ready. When the replacement fails, it stops trying and tells nobody.
  let restartTimer: NodeJS.Timeout | undefined;
  const giveUp = (why: string) => lost.resolve(new Error(`workerd crashed, and its replacement ${why}.`));
  const onExit = (code: number | null, signal: string | null) => {
    if (closing) return;
    if (restartTimer) giveUp(`ended with ${signal ?? `code ${code}`} before it was ready`);
    else restartTimer = setTimeout(giveUp, RESTART_MS, `was not ready in ${RESTART_MS / 1000} s`);
  };
  const onRestart = () => {
    clearTimeout(restartTimer);
    restartTimer = undefined;
    void cron();
  };
  const onSpawn = (workerd: ChildProcess) => {
    if (workerdPid) warn(`workerd crashed and is restarting (crash ${++crashes})`);
    workerdPid = workerd.pid as number;
    workerd.once("exit", onExit);
  };
  const cron = () => fireCron(miniflare).catch((error) => closing || warn(`the cron handler failed: ${error.message}`));
  const close = () => {
    clearInterval(timer);
    clearTimeout(restartTimer);
    closing ??= Promise.resolve(miniflare?.dispose()).finally(unlock);
    return closing;
  };

  let url: URL;
  try {
    const orphan = await endOrphan(dataDir);
    if (orphan) warn(`ended workerd (process ${orphan}), which an earlier run left behind`);
    const create = () =>
      new Miniflare({
        ...miniflareOptions(options),
        host,
        port,
        inspectorPort,
        resourcePersistencePath: join(dataDir, "state"),
        handleStructuredLogs: ({ message }) => onLog(message),
        unsafeHandleRuntimeRestart: onRestart,
      });
    miniflare = superviseWorkerd(dataDir, onSpawn, create);
    url = await miniflare.ready;
  } catch (error) {
    await close().catch(() => {});
    throw explainStartFailure(error as NodeJS.ErrnoException, host, port);
  }

  timer = setInterval(cron, DEPLOYMENT.cronMinutes * 60_000);
  await cron();
  return {
    url: url.origin,
    miniflare,
    get workerdPid() {
      return workerdPid;
    },
    get crashes() {
      return crashes;
    },
    lost: lost.promise,
    close,
  };
}

function explainStartFailure(error: NodeJS.ErrnoException, host: string, port: number): Error {
  if (error.code === "ERR_ADDRESS_IN_USE") {
    return new Error(`port ${port} of ${host} is in use. Choose another with --port.`);
  }
  if (error.syscall === "listen" || error.syscall === "getaddrinfo") {
    return new Error(`cannot listen on "${host}" (${error.code}). Give --host an address of this machine.`);
  }
  return error;
}
