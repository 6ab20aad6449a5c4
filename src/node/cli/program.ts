import { createRequire } from "node:module";
import { Command } from "commander";
import { addServeCommand } from "./commands/serve.ts";
import type { CliContext } from "./context.ts";

const COMMANDS: ((program: Command, context: CliContext) => void)[] = [addServeCommand];

/** Runs the `watchpost` command. What a command throws is printed as one line, and the exit code is 1. */
export async function runCli(args: string[], context: CliContext): Promise<void> {
  const { version } = createRequire(import.meta.url)("../../../package.json");
  const program = new Command("watchpost")
    .description("Watch Kubernetes, and send each real change to webhooks.")
    .version(version)
    .showHelpAfterError("Add --help for usage.");
  for (const add of COMMANDS) add(program, context);
  try {
    await program.parseAsync(args, { from: "user" });
  } catch (error) {
    console.error(`error: ${error instanceof Error ? error.message : error}`);
    process.exitCode = 1;
  }
}
