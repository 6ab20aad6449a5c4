import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { onTestFinished } from "vitest";
import { temporaryFolder } from "../support/worker.ts";

/** The path of an empty program in a project whose `@kubernetes/client-node` is this package of the checkout. */
export async function programBeside(installed: string): Promise<string> {
  const folder = await temporaryFolder();
  mkdirSync(join(folder, "node_modules/@kubernetes"), { recursive: true });
  symlinkSync(resolve("node_modules", installed), join(folder, "node_modules/@kubernetes/client-node"));
  writeFileSync(join(folder, "main.mjs"), "");
  return join(folder, "main.mjs");
}

/** Makes this test's process look like such a program. */
export async function runBeside(installed: string): Promise<void> {
  const { argv } = process;
  process.argv = argv.with(1, await programBeside(installed));
  onTestFinished(() => {
    process.argv = argv;
  });
}
