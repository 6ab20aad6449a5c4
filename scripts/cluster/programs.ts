import { execFile, spawn } from "node:child_process";
import { promisify } from "node:util";
import { findClusterProgram } from "../tools.js";

// The subshell waits for the pipe on descriptor 3 to close, which happens however this process ends,
// and then ends its own process group. A group, unlike a process id, cannot have been reused meanwhile.
const TETHER = '(read _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec "$@" 3<&-';
const READY_TIMEOUT_MS = 120_000;
const LOG_TAIL_CHARACTERS = 4000;

export interface Daemon {
  /** Ends it at once, as a crash would. */
  kill(): Promise<void>;
}

function locate(name: string): string {
  const path = findClusterProgram(name);
  if (!path) throw new Error(`${name} is not installed. With micromamba on PATH, "npm test" installs it.`);
  return path;
}

/** Nothing of the user's, such as KUBECONFIG, ETCD_* or a proxy, may steer these programs elsewhere. */
function environment(home: string): NodeJS.ProcessEnv {
  return { PATH: process.env.PATH, HOME: home, ETCDCTL_API: "3", ETCD_UNSUPPORTED_ARCH: "arm64" };
}

/** Runs one of the cluster's programs to its end in `dir`, and gives its output. */
export async function runProgram(name: string, args: string[], dir: string): Promise<string> {
  const running = promisify(execFile)(locate(name), args, { cwd: dir, env: environment(dir), maxBuffer: 2 ** 28 });
  running.child.stdin?.end();
  return (await running).stdout;
}

/** Starts a server that cannot outlive this process, and waits until `isReady` says so. */
export async function startDaemon(
  name: string,
  args: string[],
  dir: string,
  isReady: () => Promise<boolean>,
): Promise<Daemon> {
  const child = spawn("/bin/sh", ["-c", TETHER, name, locate(name), ...args], {
    cwd: dir,
    env: environment(dir),
    detached: true,
    stdio: ["ignore", "ignore", "pipe", "pipe"],
  });
  let log = "";
  child.stderr?.on("data", (chunk) => {
    log = (log + chunk).slice(-LOG_TAIL_CHARACTERS);
  });
  child.once("exit", () => child.stdio[3]?.destroy());
  const closed = new Promise((resolve) => child.once("close", resolve));
  const kill = async () => {
    child.kill("SIGKILL");
    await closed;
  };

  const deadline = Date.now() + READY_TIMEOUT_MS;
  while (!(await isReady().catch(() => false))) {
    if (child.exitCode !== null || child.signalCode !== null || Date.now() > deadline) {
      await kill();
      throw new Error(`${name} did not become ready. Its log ends:\n${log}`);
    }
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
  return { kill };
}
