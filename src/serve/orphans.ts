// workerd survives the death of its parent and goes on delivering, so two could end up on one data folder.
// A tether ends it with its parent, and a record lets the next start end one that escaped.
import { AsyncLocalStorage } from "node:async_hooks";
import type { ChildProcess } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { identify, isRunning, type ProcessIdentity } from "./process-identity.ts";
import { tether } from "./tether.js";

interface RuntimeRecord {
  owner?: ProcessIdentity;
  workerd?: ProcessIdentity;
}

const RECORD = "workerd.json";
const EXIT_TIMEOUT_MS = 10_000;

// miniflare does not expose its child. Node announces each one, in the asynchronous context that made it.
const listeners = new AsyncLocalStorage<(workerd: ChildProcess) => void>();
subscribe("child_process", (message) => {
  const child = (message as { process: ChildProcess }).process;
  const listener = listeners.getStore();
  if (listener) child.once("spawn", () => child.spawnargs.includes("--control-fd=3") && listener(child));
});

/** Calls `start`, and tethers and records each workerd that it leads to, those after a crash included. */
export function superviseWorkerd<T>(dataDir: string, onSpawn: (workerd: ChildProcess) => void, start: () => T): T {
  return listeners.run((workerd) => {
    const pid = workerd.pid as number;
    onSpawn(workerd);
    tether(workerd);
    const record: RuntimeRecord = { owner: identify(process.pid), workerd: identify(pid) };
    writeFileSync(join(dataDir, RECORD), JSON.stringify(record));
  }, start);
}

/** Ends the workerd that a killed run left on this folder, and gives its process id. Hold the folder's lock first. */
export async function endOrphan(dataDir: string): Promise<number | undefined> {
  const { owner, workerd } = readRecord(dataDir);
  // A record whose owner is alive came with a copy of a folder that is in use.
  if (!workerd || !isRunning(workerd) || isRunning(owner)) return undefined;
  try {
    process.kill(workerd.pid, "SIGKILL");
  } catch {
    // It has just ended, or is not ours to end. The wait tells which.
  }
  const deadline = Date.now() + EXIT_TIMEOUT_MS;
  while (isRunning(workerd)) {
    if (Date.now() > deadline) {
      throw new Error(`workerd (process ${workerd.pid}) from an earlier run still uses ${dataDir}. End it first.`);
    }
    await setTimeout(20);
  }
  return workerd.pid;
}

function readRecord(dataDir: string): RuntimeRecord {
  try {
    return { ...JSON.parse(readFileSync(join(dataDir, RECORD), "utf8")) };
  } catch {
    return {};
  }
}
