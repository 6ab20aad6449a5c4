/** Brings a project's wrangler config up to date. It adds what Watchpost needs, and takes out only a flag that Watchpost once set. */
import { parse } from "@decimalturn/toml-patch";
import { messageOf } from "../kube/errors.ts";
import { isRecord } from "../kube/json.ts";
import { CRON, DEPLOYMENT } from "../serve/deployment.ts";
import { Failure } from "./output/terminal.ts";
import { addToToml, toToml } from "./toml-edit.ts";

interface Migration {
  tag: string;
  new_classes?: string[];
  new_sqlite_classes?: string[];
  renamed_classes?: { to: string }[];
  transferred_classes?: { to: string }[];
}

/** The part of a config, or of one of its environments, that concerns Watchpost. */
interface Config {
  compatibility_date?: string;
  compatibility_flags?: string[];
  durable_objects?: { bindings?: { name: string; class_name: string }[]; code_update_strategy?: object };
  migrations?: Migration[];
  exports?: Record<string, { type: string; storage?: string }>;
  triggers?: { crons?: string[] };
  env?: Record<string, Config>;
}

const BINDINGS = Object.entries(DEPLOYMENT.durableObjects).map(([name, class_name]) => ({ name, class_name }));
/** A flag is not added where it would contradict one that the user chose. */
const OPPOSITES = {
  global_fetch_strictly_public: ["global_fetch_private_origin"],
  no_nodejs_global_timers: ["nodejs_compat", "nodejs_compat_v2", "enable_nodejs_global_timers"],
  no_nodejs_compat_v2: ["nodejs_compat", "nodejs_compat_v2"],
};

/** It rules out `node:zlib`. The pattern passes over comments, but keeps one that stands before the flag's comma. */
const OLD_FLAG = /(?<!#.*)(["'])no_nodejs_compat\1(?:((?:\s*#.*)*)\s*,)?/g;

/** Gives the text with all that it lacked, or throws with the cause and the lines to add. */
export function upgradeToml(file: string, given: string): string {
  const text = given.replace(OLD_FLAG, (_flag, _quote, comments) => (comments ? `${comments}\n` : ""));
  const { config, lacking } = examine(file, text);
  if (isEmpty(lacking) && text === given) return text;
  // Bytes that were not UTF-8 would be written back changed.
  const cause = text.includes("\ufffd") ? "it has a character that is not UTF-8" : clashIn(config, lacking);
  const upgraded = cause ? undefined : addToToml(text, lacking);
  if (upgraded) return upgraded;
  throw refusal(file, cause ?? "its layout cannot be edited without changing your own lines", toToml(lacking));
}

/** `init` writes only TOML. One that the user has turned into JSON is given back as it is, if it names every class. */
export function checkJsonConfig(file: string, text: string): string {
  const bindings = BINDINGS.filter(({ class_name }) => !text.includes(class_name));
  const isOld = text.match(OLD_FLAG) !== null;
  if (bindings.length === 0 && !isOld) return text;
  const migrations = migrationsFor(bindings.map(({ class_name }) => class_name));
  const compatibility_flags = isOld ? ["no_nodejs_global_timers"] : [];
  const lacking = withoutEmpty({ compatibility_flags, durable_objects: withoutEmpty({ bindings }), migrations });
  const cause = `init edits only TOML${isOld ? ', and the flag "no_nodejs_compat" has to be taken out' : ""}`;
  throw refusal(file, cause, JSON.stringify(lacking, null, 2));
}

function refusal(file: string, cause: string, lines: string): Failure {
  return new Failure([
    `cannot update ${file}: ${cause}. Nothing was changed. Add these settings to those that it has, and run "watchpost init" again:`,
    ...lines.trim().split("\n"),
  ]);
}

function examine(file: string, text: string): { config: Config; lacking: Config } {
  try {
    const config: Config = parse(text);
    return { config, lacking: lackingIn(config) };
  } catch (error) {
    const lines = messageOf(error).split("\n");
    throw new Failure([
      `cannot read ${file} as wrangler's TOML in UTF-8. Mend it, and run "watchpost init" again.`,
      ...lines,
    ]);
  }
}

/** The settings to add. An environment inherits all that it does not set, except for its bindings. */
function lackingIn(config: Config, isEnvironment = false): Config {
  const { compatibility_date: date = "", compatibility_flags: flags = [], durable_objects: objects, triggers } = config;
  const environments = Object.entries(config.env ?? {}).map(([name, each]) => [name, lackingIn(each, true)]);
  const lacking: Config = {
    compatibility_date: date < DEPLOYMENT.compatibilityDate ? DEPLOYMENT.compatibilityDate : "",
    compatibility_flags: DEPLOYMENT.compatibilityFlags.filter(
      (flag) => !flags.some((own) => own === flag || OPPOSITES[flag].includes(own)),
    ),
    durable_objects: withoutEmpty({
      bindings: BINDINGS.filter(
        ({ name, class_name }) => !objects?.bindings?.some((own) => own.name === name && own.class_name === class_name),
      ),
      code_update_strategy: objects?.code_update_strategy ? {} : { mode: "immediate" },
    }),
    ...lackingClasses(config),
    triggers: triggers?.crons?.includes(CRON) ? {} : { crons: [CRON] },
    env: withoutEmpty(Object.fromEntries(environments)),
  };
  const applies = ([key]: [string, unknown]): boolean => !isEnvironment || key in config;
  return withoutEmpty(Object.fromEntries(Object.entries(lacking).filter(applies)));
}

/** wrangler takes a project's classes from `migrations` or from `exports`, and never from both. */
function lackingClasses({ migrations = [], exports = {} }: Config): Config {
  const classes = BINDINGS.map(({ class_name }) => class_name);
  if (Object.values(exports).some(({ type }) => type === "durable-object")) {
    const lacking = classes.filter((name) => !(name in exports));
    return {
      exports: Object.fromEntries(lacking.map((name) => [name, { type: "durable-object", storage: "sqlite" }])),
    };
  }
  const created = migrations.flatMap(classesOf);
  return { migrations: migrationsFor(classes.filter((name) => !created.includes(name))) };
}

function classesOf(migration: Migration): string[] {
  const { new_classes = [], new_sqlite_classes = [], renamed_classes = [], transferred_classes = [] } = migration;
  return [...new_classes, ...new_sqlite_classes, ...[...renamed_classes, ...transferred_classes].map(({ to }) => to)];
}

function migrationsFor(classes: string[]): Migration[] {
  return Object.entries(DEPLOYMENT.migrations)
    .map(([tag, created]) => ({ tag, new_sqlite_classes: created.filter((name) => classes.includes(name)) }))
    .filter(({ new_sqlite_classes }) => new_sqlite_classes.length > 0);
}

/** Names something of the user's that has the name of what is to be added. */
function clashIn(config: Config, lacking: Config): string | undefined {
  const binding = lacking.durable_objects?.bindings?.find(({ name }) => bindingNames(config).includes(name));
  if (binding) return `it has another binding named ${binding.name}, which needs a new name first`;
  const migration = lacking.migrations?.find(({ tag }) => config.migrations?.some((own) => own.tag === tag));
  if (migration) return `it has another migration "${migration.tag}", so the one below needs a tag of its own`;
  const environments = Object.entries(lacking.env ?? {});
  return environments.map(([name, each]) => clashIn(config.env?.[name] ?? {}, each)).find(Boolean);
}

/** Variables and bindings of every kind share one set of names. */
function bindingNames(settings: unknown): unknown[] {
  if (Array.isArray(settings)) return settings.flatMap((entry) => entry?.binding ?? entry?.name);
  if (!isRecord(settings)) return [];
  const { env: _, vars, ...rest } = settings;
  return [settings.binding, ...Object.keys(vars ?? {}), ...Object.values(rest).flatMap(bindingNames)];
}

function isEmpty(value: unknown): boolean {
  return Object.keys(value ?? {}).length === 0;
}

function withoutEmpty<T extends object>(table: T): T {
  return Object.fromEntries(Object.entries(table).filter(([, value]) => !isEmpty(value))) as T;
}
