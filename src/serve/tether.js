// Plain JavaScript, because the checkout's launcher imports it on Node 20.
import { spawn } from "node:child_process";

/**
 * Has `child` killed when this process ends, even by `kill -9`: a shell waits for its input to close.
 * @param {import("node:child_process").ChildProcess} child
 */
export function tether(child) {
  // On Windows, Node's children end with it anyway.
  if (process.platform === "win32" || child.pid === undefined) return;
  const shell = spawn("/bin/sh", ["-c", 'read _; kill -KILL "$1"', "tether", String(child.pid)], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  // An image with no shell does without.
  shell.once("error", () => {});
  // The child's id is free for reuse from here on.
  child.once("exit", () => shell.kill("SIGKILL"));
}
