import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { tether } from "../../src/serve/tether.js";

/** @type {NodeJS.Signals[]} */
const FORWARDED = ["SIGINT", "SIGTERM", "SIGHUP"];

/**
 * Runs a program in this one's place: it gets the signals, dies with this process, and gives the exit code.
 * @param {string} program
 * @param {string[]} args
 * @returns {Promise<number>}
 */
export async function run(program, args) {
  const child = spawn(program, args, { stdio: "inherit" });
  tether(child);
  /** @param {NodeJS.Signals} signal */
  const forward = (signal) => child.kill(signal);
  for (const signal of FORWARDED) process.on(signal, forward);

  // npm can pass on no `kill -9`, and a server left behind would keep its port and data folder.
  const parent = process.ppid;
  const orphanCheck = setInterval(() => process.ppid !== parent && child.kill("SIGKILL"), 100);

  const [code, signal] = await once(child, "exit");
  clearInterval(orphanCheck);
  for (const signal of FORWARDED) process.off(signal, forward);
  return code ?? 128 + constants.signals[/** @type {NodeJS.Signals} */ (signal)];
}
