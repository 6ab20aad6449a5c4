/** The manual's generated tables: settings from their schemas, and commands from the program. */
import type { Command } from "commander";
import type { z } from "zod";
import { createProgram } from "../../src/cli/program.ts";
import { alertSettings } from "../../worker/settings/alert.ts";
import { clusterSettings } from "../../worker/settings/cluster.ts";
import { silenceSettings } from "../../worker/settings/silence.ts";
import { tokenSettings } from "../../worker/settings/token.ts";
import { watchSettings } from "../../worker/settings/watch.ts";
import { webhookSettings } from "../../worker/settings/webhook.ts";

/** The pages that have generated tables, from the repository's root. */
export const PAGES = ["docs/reference/settings.md", "docs/reference/command.md"];

const TABLES: Record<string, () => string> = {
  cluster: () => settingsTable(clusterSettings),
  watch: () => settingsTable(watchSettings),
  alert: () => settingsTable(alertSettings),
  silence: () => settingsTable(silenceSettings),
  webhook: () => settingsTable(webhookSettings),
  token: () => settingsTable(tokenSettings),
  commands: commandsTable,
};

/** Rewrites what lies between each `<!-- generated: NAME -->` and the next `<!-- end -->`. */
export function withTables(page: string): string {
  return page.replace(/<!-- generated: (\S+) -->.*?<!-- end -->/gs, (_, name: string) => {
    const generate = TABLES[name];
    if (!generate) throw new Error(`There is no table "${name}". The tables: ${Object.keys(TABLES).join(", ")}.`);
    return `<!-- generated: ${name} -->\n\n${generate()}\n\n<!-- end -->`;
  });
}

/** Its columns are aligned, as the formatter would have them. */
function table(header: string[], rows: string[][]): string {
  const body = rows.map((cells) => cells.map((cell) => cell.replaceAll("|", "\\|")));
  const widths = header.map((heading, column) =>
    Math.max(heading.length, ...body.map((cells) => cells[column]?.length ?? 0)),
  );
  return [header, widths.map((width) => "-".repeat(width)), ...body]
    .map((cells) => `| ${cells.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(" | ")} |`)
    .join("\n");
}

function settingsTable({ shape }: { shape: Record<string, z.ZodType> }): string {
  const rows = Object.entries(shape).map(([name, field]) => {
    if (!field.description) throw new Error(`The setting "${name}" has no description. Add one to its schema.`);
    return [`\`${name}\``, defaultOf(name, field), field.description];
  });
  return table(["Setting", "Default", "Meaning"], rows);
}

function defaultOf(name: string, field: z.ZodType): string {
  const { success, data } = field.safeParse(undefined);
  if (!success) return "required";
  if (data === undefined) return "";
  return `\`${JSON.stringify(data).replaceAll(",", ", ")}\`${typeof data === "number" ? inLargerUnit(name, data) : ""}`;
}

function inLargerUnit(name: string, value: number): string {
  if (name.endsWith("Bytes")) return ` (${value / 2 ** 20} MiB)`;
  if (!name.endsWith("Seconds") || value <= 3600) return "";
  return value > 86_400 ? ` (${value / 86_400} days)` : ` (${value / 3600} hours)`;
}

function commandsTable(): string {
  const unused = (): Promise<string> => Promise.reject(new Error("No command runs while the manual is written."));
  const program = createProgram({ loadWorker: unused, loadAgent: unused });
  return table(["Command", "What it does"], commandRows(program, []));
}

/** A command that only groups others has no row of its own. */
function commandRows(parent: Command, path: string[]): string[][] {
  return parent.commands.flatMap((command) => {
    const words = [...path, command.name()];
    if (command.commands.length > 0) return commandRows(command, words);
    const usage = [...words, command.usage().replace("[options]", "").trim()].join(" ").trim();
    const description = command.description().replace(/^./, (first) => first.toUpperCase());
    return [[`\`${usage}\``, `${description}.`]];
  });
}
