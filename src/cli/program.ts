import { createRequire } from "node:module";
import { Command } from "commander";
import { addAgentCommand } from "./commands/agent.ts";
import { addAlertCommands } from "./commands/alerts.ts";
import { addApplyCommand } from "./commands/apply.ts";
import { addAuditCommand } from "./commands/audit.ts";
import { addBackupCommands } from "./commands/backup.ts";
import { addConnectCommand } from "./commands/connect.ts";
import { addDeleteCommand } from "./commands/delete.ts";
import { addDiffCommand } from "./commands/diff.ts";
import { addDoctorCommand } from "./commands/doctor.ts";
import { addExportCommand } from "./commands/export.ts";
import { addGetCommand } from "./commands/get.ts";
import { addHistoryCommand } from "./commands/history.ts";
import { addInitCommand } from "./commands/init.ts";
import { addManifestsCommand } from "./commands/manifests.ts";
import { addMcpCommand } from "./commands/mcp.ts";
import { addReplayCommands } from "./commands/replay.ts";
import { addServeCommand } from "./commands/serve.ts";
import { addStatusCommand } from "./commands/status.ts";
import { addTailCommand } from "./commands/tail.ts";
import { addTokenCommand } from "./commands/token.ts";
import { addWhyCommands } from "./commands/why.ts";
import type { CliContext } from "./context.ts";
import { Failure, note } from "./output/terminal.ts";

const COMMANDS: ((program: Command, context: CliContext) => void)[] = [
  addServeCommand,
  addInitCommand,
  addConnectCommand,
  addAgentCommand,
  addApplyCommand,
  addExportCommand,
  addDeleteCommand,
  addStatusCommand,
  addAlertCommands,
  addGetCommand,
  addHistoryCommand,
  addWhyCommands,
  addDiffCommand,
  addManifestsCommand,
  addMcpCommand,
  addAuditCommand,
  addTailCommand,
  addReplayCommands,
  addTokenCommand,
  addBackupCommands,
  addDoctorCommand,
];

const ENVIRONMENT = `
Environment:
  WATCHPOST_URL    where Watchpost runs (default: "watchpost serve" on this machine)
  WATCHPOST_TOKEN  its token (default: the one that "watchpost serve" made in this folder)`;

/** The `watchpost` command with all its subcommands. The manual lists them from this too. */
export function createProgram(context: CliContext): Command {
  const { version } = createRequire(import.meta.url)("../../package.json");
  const program = new Command("watchpost")
    .description("Watch Kubernetes, and send each real change to webhooks.")
    .version(version)
    .addHelpText("after", ENVIRONMENT)
    .showHelpAfterError("Add --help for usage.");
  for (const add of COMMANDS) add(program, context);
  return program;
}

/** Runs the `watchpost` command. What a command throws is printed without a stack, and the exit code is 1. */
export async function runCli(args: string[], context: CliContext): Promise<void> {
  const program = createProgram(context);
  program.hook("preAction", (_, command) => {
    // A reader such as `head` may leave early. That ends a command that only reads, and must not cut another short.
    process.stdout.on("error", (error: NodeJS.ErrnoException) => {
      if (error.code !== "EPIPE") throw error;
      if (["get", "history", "tail", "export", "diff", "manifests"].includes(command.name())) process.exit();
    });
  });
  try {
    await program.parseAsync(args, { from: "user" });
  } catch (error) {
    const [first, ...rest] =
      error instanceof Failure ? error.lines : [error instanceof Error ? error.message : String(error)];
    note([`error: ${first}`, ...rest]);
    process.exitCode = 1;
  }
}
