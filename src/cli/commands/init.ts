import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, relative, resolve } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import { readTextFile } from "../../node/text-file.ts";
import { DEPLOYMENT } from "../../serve/deployment.ts";
import type { CliContext } from "../context.ts";
import { notEmpty, parseName } from "../options.ts";
import { print } from "../output/terminal.ts";
import { ENTRY, GENERATED, type ProjectOptions, projectFiles, REEXPORT } from "../project.ts";
import { checkJsonConfig, upgradeToml } from "../wrangler-upgrade.ts";

/** In the order in which wrangler looks for them. */
const CONFIGS = ["wrangler.json", "wrangler.jsonc", "wrangler.toml"];

const DETAILS = `
Run it again after each upgrade. It replaces watchpost-worker.js, adds missing
flags, bindings, migrations and the cron trigger to wrangler.toml, and raises an
older compatibility_date. Your settings and comments stay. If it cannot do that
safely, it changes nothing and prints the settings to add.`;

export function addInitCommand(program: Command, context: CliContext): void {
  program
    .command("init")
    .description("write a wrangler project that deploys Watchpost to Cloudflare, or bring one up to date")
    .argument("[folder]", "where to write it", notEmpty, ".")
    .option("--name <name>", "the Worker's name", parseName, DEPLOYMENT.name)
    .option("--vpc-service <id>", "bind this Workers VPC service as CLUSTER_API", parseServiceId)
    .addHelpText("after", DETAILS)
    .action((folder: string, options: ProjectOptions) => init(resolve(folder), options, context));
}

function parseServiceId(value: string): string {
  if (/^[0-9a-f-]{32,36}$/i.test(value)) return value;
  throw new InvalidArgumentError('Give the id that "wrangler vpc service create" printed.');
}

async function init(folder: string, options: ProjectOptions, context: CliContext): Promise<void> {
  const entry = resolve(folder, ENTRY);
  const wasInitialised = existsSync(entry) && readTextFile(entry, "Worker").startsWith(GENERATED);
  const config = CONFIGS.find((name) => existsSync(resolve(folder, name)));
  const rival = existsSync(entry) ? ENTRY : config;
  if (rival && !wasInitialised) {
    throw new Error(`${folder} has a ${rival} of another project. Name a new folder, as in "watchpost init watcher".`);
  }

  // First, so that a refusal leaves the whole project as it was.
  if (config) upgradeConfig(relative(".", resolve(folder, config)), options);

  // A command run through npx, or installed globally, is out of the project's reach, so its Worker is copied in.
  const script = canImportWorker(entry) ? REEXPORT : await context.loadWorker();
  mkdirSync(folder, { recursive: true });
  writeFileSync(entry, GENERATED + script);
  print(`${wasInitialised ? "updated" : "created"} ${relative(".", entry)}`);
  for (const [name, content] of Object.entries(projectFiles(options))) {
    if (config && CONFIGS.includes(name)) continue;
    const file = resolve(folder, name);
    const exists = existsSync(file);
    mkdirSync(dirname(file), { recursive: true });
    if (!exists) writeFileSync(file, content);
    print(`${exists ? "kept   " : "created"} ${relative(".", file)}`);
  }
  print([
    "",
    `Next${folder === resolve() ? "" : `, in ${relative(".", folder)}`}:`,
    "  npx wrangler deploy",
    "  export WATCHPOST_URL=<the URL that it prints>",
    ...(wasInitialised
      ? []
      : [
          "  export WATCHPOST_TOKEN=$(openssl rand -hex 24)    # keep a copy",
          '  echo "$WATCHPOST_TOKEN" | npx wrangler secret put WATCHPOST_TOKEN',
          "  watchpost connect prod --agent",
        ]),
  ]);
}

function upgradeConfig(file: string, { name, vpcService }: ProjectOptions): void {
  const before = readFileSync(file, "utf8");
  const after = file.endsWith(".toml") ? upgradeToml(file, before) : checkJsonConfig(file, before);
  if (after !== before) writeFileSync(file, after);
  const hint = vpcService || name !== DEPLOYMENT.name ? " (edit it to change its settings)" : "";
  print(`${after === before ? "kept   " : "updated"} ${file}${hint}`);
}

function canImportWorker(from: string): boolean {
  try {
    return Boolean(createRequire(from).resolve("watchpost/worker"));
  } catch {
    return false;
  }
}
