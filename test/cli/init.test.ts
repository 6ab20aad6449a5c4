import { execFile } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { parse } from "@decimalturn/toml-patch";
import { diffLines } from "diff";
import { expect, it } from "vitest";
import { ROOT } from "../../scripts/tools.js";
import { ENTRY, GENERATED, projectFiles } from "../../src/cli/project.ts";
import { upgradeToml } from "../../src/cli/wrangler-upgrade.ts";
import { STAND_IN_SERVE } from "../serve/stand-in-worker.ts";
import { temporaryFolder } from "../support/worker.ts";
import { commandFor } from "./run.ts";

/** What `init` wrote before the relays had a binding. */
const RELEASED = readFileSync(join(import.meta.dirname, "released-wrangler.toml"), "utf8");
const FRESH = projectFiles({ name: "watchpost" })["wrangler.toml"];
const EDITED = `# Café's watcher
${RELEASED.replace("enabled = true", "enabled   = true # for now")}
[vars]
WATCHPOST_PUBLIC_URL = 'https://example.com/#home'

# Ours.
[[migrations]]
tag = "v2"
`;
const WINDOWS = `\ufeff${EDITED.replaceAll("\n", "\r\n")}`;

const upgrade = (text: string) => upgradeToml("wrangler.toml", text);
const run = commandFor({ url: "", token: "" }, STAND_IN_SERVE.slice(0, -1));

async function project(config: string, text: string) {
  const folder = await temporaryFolder();
  // As git checks it out on Windows.
  writeFileSync(join(folder, ENTRY), GENERATED.replace("\n", "\r\n"));
  writeFileSync(join(folder, config), text);
  const files = () => readdirSync(folder).filter((name) => name !== "tunnel");
  const contents = () => Object.fromEntries(files().map((name) => [name, readFileSync(join(folder, name), "utf8")]));
  return { folder, contents, init: () => run(["init"], { cwd: folder }) };
}

it("brings a released file to the settings of a new one, and leaves a new one alone", () => {
  expect(parse(upgrade(RELEASED))).toEqual(parse(FRESH));
  expect(upgrade(FRESH)).toBe(FRESH);
});

it.each([
  ["additions", EDITED, "\n"],
  ["CRLF and a BOM", WINDOWS, "\r\n"],
  ["mixed line ends", `${RELEASED}[vars]\r\nA = "b"\r\n`, "\n"],
])("changes only the flags and adds lines in a file with %s, and only once", (_, text, end) => {
  const changes = diffLines(text, upgrade(text)).filter(({ added, removed }) => added || removed);
  expect(changes.map(({ value }) => value.split(end))).toEqual([
    [expect.stringContaining('"no_nodejs_compat",'), ""],
    ['compatibility_flags = ["global_fetch_strictly_public","no_nodejs_compat_v2","no_nodejs_global_timers"]', ""],
    ['  { name = "RELAYS", class_name = "RelayObject" },', ""],
    ["", "[[migrations]]", 'tag = "watchpost-relays"', 'new_sqlite_classes = [ "RelayObject" ]', ""],
  ]);
  expect(upgrade(upgrade(text))).toBe(upgrade(text));
});

it.each([
  ["next to nothing", 'name = "mine" # and no line end'],
  ["an old date", 'compatibility_date = "2025-01-01" # when we began\n'],
  ["inline migrations", 'migrations = [{ tag = "v1", new_sqlite_classes = ["ClusterObject", "DirectoryObject"] }]\n'],
])("completes a file with %s", (_, text) => {
  const { name, main, observability, ...needed } = parse(FRESH);
  expect(parse(upgrade(text))).toMatchObject(needed);
});

it("keeps the user's flags and schedules, and adds no flag beside its opposite", () => {
  const upgraded = parse(upgrade('compatibility_flags = ["nodejs_compat"]\n[triggers]\ncrons = ["0 0 * * *"]\n'));
  expect(upgraded.compatibility_flags).toEqual(["nodejs_compat", "global_fetch_strictly_public"]);
  expect(upgraded.triggers.crons).toEqual(["0 0 * * *", "*/5 * * * *"]);
});

it.each([
  '["no_nodejs_compat"]',
  "[ 'other', 'no_nodejs_compat' ]",
  '[\r\n  # Not "no_nodejs_compat".\r\n  "no_nodejs_compat",\r\n  "other",\r\n]',
  '[\n  "no_nodejs_compat" # why\n  , "other"\n]',
])("takes the flag that rules out node:zlib from %j, in an environment too", (flags) => {
  const upgraded = upgrade(`compatibility_flags = ${flags}\n[env.staging]\ncompatibility_flags = ${flags}\n`);
  const { compatibility_flags, env } = parse(upgraded);
  const expected = [...(flags.includes("other") ? ["other"] : []), ...parse(FRESH).compatibility_flags];
  expect([compatibility_flags, env.staging.compatibility_flags]).toEqual([expected, expected]);
  expect(upgraded.match(/#.*/g)).toEqual(`${flags}\n${flags}`.match(/#.*/g));
});

it("gives an environment the bindings that it does not inherit, and nothing that it does", () => {
  const staging = '[[env.staging.durable_objects.bindings]]\nname = "CLUSTERS"\nclass_name = "ClusterObject"\n';
  const { durable_objects } = parse(FRESH);
  expect(parse(upgrade(RELEASED + staging)).env).toEqual({ staging: { durable_objects } });
});

it("declares a class in `exports` where the project has no migrations", () => {
  const declared = { type: "durable-object", storage: "sqlite" };
  const upgraded = parse(upgrade('[exports.ClusterObject]\ntype = "durable-object"\nstorage = "sqlite"\n'));
  expect(upgraded.exports).toEqual({ ClusterObject: declared, DirectoryObject: declared, RelayObject: declared });
  expect(upgraded.migrations).toBeUndefined();
});

it.each([
  ["a variable has a binding's name", '[vars]\nRELAYS = "2"\n', "another binding named RELAYS"],
  ["a store has a binding's name", '[[kv_namespaces]]\nbinding = "RELAYS"\n', "another binding named RELAYS"],
  ["a migration's tag is taken", '[[migrations]]\ntag = "watchpost-relays"\n', "needs a tag of its own"],
  ["a byte was not UTF-8", "# Caf\ufffd\n", "not UTF-8"],
])("refuses, with the lines to add, when %s", (_, lines, cause) => {
  expect(() => upgrade(RELEASED + lines)).toThrow(new RegExp(`${cause}.*class_name = "RelayObject"`, "s"));
});

it("names the place of a mistake in the file", () => {
  expect(() => upgrade('name = "a"\nmain = = 1\n')).toThrow(/cannot read wrangler.toml.*main = = 1/s);
});

it("upgrades a project so that wrangler deploys it, and changes nothing the second time", async () => {
  const { folder, contents, init } = await project("wrangler.toml", WINDOWS);
  expect((await init()).stdout).toContain("updated wrangler.toml");
  const upgraded = contents();
  expect(upgraded["wrangler.toml"]).toBe(upgrade(WINDOWS));
  expect((await init()).stdout).toContain("kept    wrangler.toml");
  expect(contents()).toEqual(upgraded);

  const options = { cwd: folder, env: { ...process.env, WRANGLER_SEND_METRICS: "false" } };
  const wrangler = join(ROOT, "node_modules/.bin/wrangler");
  const { stdout } = await promisify(execFile)(wrangler, ["deploy", "--dry-run"], options);
  expect(stdout).toContain("env.RELAYS (RelayObject)");
});

it.each([
  ["wrangler.toml", `${RELEASED}[vars]\nRELAYS = "2"\n`],
  ["wrangler.jsonc", JSON.stringify(parse(RELEASED))],
])("changes no file when it refuses a %s", async (config, text) => {
  const { contents, init } = await project(config, text);
  const before = contents();
  expect(await init()).toMatchObject({ code: 1, stderr: expect.stringMatching(/cannot update.*watchpost-relays/s) });
  expect(contents()).toEqual(before);
});

it("writes no wrangler.toml beside a wrangler.jsonc that is up to date", async () => {
  const { contents, init } = await project("wrangler.jsonc", JSON.stringify(parse(FRESH)));
  expect((await init()).code).toBe(0);
  expect(contents()).not.toHaveProperty(["wrangler.toml"]);
});
