import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";

/** One process for all time. An id alone is not that: the system reuses them. */
export interface ProcessIdentity {
  pid: number;
  started: string;
}

/** The identity of the live process with this id, if there is one. */
export function identify(pid: number): ProcessIdentity | undefined {
  try {
    const [state, started] = process.platform === "linux" ? fromProc(pid) : fromPs(pid);
    return state === "Z" ? undefined : { pid, started };
  } catch {
    return undefined;
  }
}

export function isRunning(identity: ProcessIdentity | undefined): boolean {
  return identity?.started !== undefined && identify(identity.pid)?.started === identity.started;
}

function fromProc(pid: number): [state: string | undefined, started: string] {
  const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
  // The fields after the program's name begin with the state, and the twentieth is the start in ticks since boot.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  const boot = readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim();
  return [fields[0], `${boot} ${fields[19]}`];
}

function fromPs(pid: number): [state: string | undefined, started: string] {
  const env = { PATH: process.env.PATH, TZ: "UTC", LC_ALL: "C" };
  const line = execFileSync("ps", ["-o", "state=,lstart=", "-p", String(pid)], { encoding: "utf8", env }).trim();
  return [line[0], line.replace(/^\S+\s+/, "")];
}
