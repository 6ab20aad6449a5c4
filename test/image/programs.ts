import { execFile } from "node:child_process";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { findProgram, ROOT } from "../../scripts/tools.js";

const STEP_TIMEOUT_MS = 600_000;

/** Runs a program to its end, and gives its output. If it fails, the error has all that it printed. */
export async function step(name: string, args: string[]): Promise<string> {
  if (!findProgram(name)) throw new Error(`${name} is not installed. Debian has a package of that name.`);
  const options = { cwd: ROOT, timeout: STEP_TIMEOUT_MS, maxBuffer: 2 ** 26 };
  const { stdout } = await promisify(execFile)(name, args, options).catch((error) => {
    throw new Error(`${error.stdout}${error.message}`);
  });
  return stdout.trim();
}

/** Keeps images in the temporary folder, as plain copies, which need no overlay file system. */
export function storageOptions(): string[] {
  return ["--storage-driver=vfs", `--root=${join(tmpdir(), "images")}`, `--runroot=${join(tmpdir(), "run")}`];
}

export function buildah(...args: string[]): Promise<string> {
  return step("buildah", [...storageOptions(), ...args]);
}
