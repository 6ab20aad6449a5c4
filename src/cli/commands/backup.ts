import type { Command } from "commander";
import { plural } from "../../display/words.ts";
import { openApi } from "../api/endpoint.ts";
import { backUp, type Contents, restore } from "../backup/transfer.ts";
import { notEmpty, type OutputOptions, outputOption } from "../options.ts";
import { print, printJson } from "../output/terminal.ts";

export function addBackupCommands(program: Command): void {
  program
    .command("backup")
    .description("save all clusters, with their history, and the tokens to a file, while Watchpost runs")
    .argument("<file>", "where to write it", parseFile)
    .addOption(outputOption())
    .action(async (file: string, { output }: OutputOptions) => {
      report(await backUp(openApi(), file), output, (what) => `Saved ${what} to ${file}.`);
    });
  program
    .command("restore")
    .description("put a backup's clusters and tokens back, here or in another Watchpost")
    .argument("<file>", "the backup", parseFile)
    .option("--force", "replace clusters that have watches, and other tokens of the same names")
    .addOption(outputOption())
    .action(async (file: string, { output, force = false }: OutputOptions & { force?: boolean }) => {
      const contents = await restore(openApi(), file, force);
      report(contents, output, (what) => `Restored ${what}, as of ${contents.takenAt}.`);
      if (output !== "json" && contents.leftOut?.length) {
        print(
          `Left out, since they may have been revoked here: ${contents.leftOut.join(", ")}. Create any that you need.`,
        );
      }
    });
}

function parseFile(value: string): string {
  if (value === "-" || value.startsWith("/dev/"))
    throw new Error("a backup is checked as a whole, so it cannot be piped. Name a file.");
  return notEmpty(value);
}

function report(contents: Contents, output: OutputOptions["output"], sentence: (what: string) => string): void {
  const { clusters, tokens } = contents;
  const names = clusters.length > 0 ? ` (${clusters.join(", ")})` : "";
  if (output === "json") printJson(contents);
  else print(sentence(`${plural(clusters.length, "cluster")}${names} and ${plural(tokens, "token")}`));
}
