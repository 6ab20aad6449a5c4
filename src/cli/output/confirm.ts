import { createInterface } from "node:readline/promises";
import { printable } from "../../display/escaped.ts";

/** Throws unless the person at the terminal agrees. With no terminal there is no one to ask, and it goes on. */
export async function confirm(question: string): Promise<void> {
  if (!process.stdin.isTTY) return;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`${printable(question)} [y/N] `).catch(() => "");
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new Error("stopped. Nothing was changed.");
}
