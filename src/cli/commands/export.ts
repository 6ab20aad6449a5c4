import { type Command, Option } from "commander";
import { yamlLines } from "../../answers/yaml.ts";
import { openApi } from "../api/endpoint.ts";
import { exportConfig } from "../config/export.ts";
import { print, printJson } from "../output/terminal.ts";

export function addExportCommand(program: Command): void {
  program
    .command("export")
    .description("print the settings as a file for apply, with variables for the credentials")
    .argument("[cluster]", "only this cluster, and no tokens")
    .addOption(new Option("-o, --output <format>", "the file's format").choices(["yaml", "json"]).default("yaml"))
    .action(async (name: string | undefined, { output }: { output: string }) => {
      const { config, variables } = await exportConfig(openApi(), name);
      if (output === "json") return printJson(config);
      const advice = "# Export these before you apply it, or remove their lines to keep the stored credentials:";
      print([
        ...(variables.length > 0 ? [advice, ...variables.map((each) => `#   ${each}`)] : []),
        ...yamlLines(config),
      ]);
    });
}
