import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export interface Lifetime {
  /** Holds all that the demo writes, and goes with it. */
  folder: string;
  onEnd(close: () => Promise<unknown>): void;
  fail(error: unknown): void;
}

/** Ends the demo on a signal or a failure. A program that is still starting is tethered, and dies with the process. */
export function beginLifetime(): Lifetime {
  const folder = mkdtempSync(join(tmpdir(), "watchpost-demo-"));
  process.env.TMPDIR = folder;
  process.once("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));

  const closers: (() => Promise<unknown>)[] = [];
  let ending = false;
  // Under npm, one Ctrl-C arrives several times.
  const end = async (code: number, message: string): Promise<void> => {
    if (ending) return;
    ending = true;
    console.error(message);
    await Promise.allSettled(closers.map((close) => close()));
    process.exit(code);
  };
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => end(0, "\nStopping the demo."));
  return {
    folder,
    onEnd: (close) => void closers.push(close),
    fail: (error) => void end(1, `The demo failed: ${error instanceof Error ? error.message : error}`),
  };
}
