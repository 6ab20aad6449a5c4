/** The files that `watchpost init` writes. */
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { CRON, DEPLOYMENT } from "../serve/deployment.ts";

export interface ProjectOptions {
  name: string;
  vpcService?: string;
}

export const ENTRY = "watchpost-worker.js";
export const GENERATED = '// Written by "watchpost init", which replaces this file when it is run again.\n';

const CLASSES = Object.values(DEPLOYMENT.durableObjects);
export const REEXPORT = `export { ${CLASSES.join(", ")}, default } from "watchpost/worker";\n`;

/** The files that are the user's to edit, by name. */
export function projectFiles(options: ProjectOptions): Record<string, string> {
  const { wrangler } = createRequire(import.meta.url)("../../package.json").devDependencies;
  const manifest = {
    private: true,
    type: "module",
    scripts: { deploy: "wrangler deploy" },
    devDependencies: { wrangler },
  };
  return {
    "wrangler.toml": wranglerToml(options),
    "package.json": `${JSON.stringify(manifest, null, 2)}\n`,
    "tunnel/namespace.yaml": shipped("deploy/namespace.yaml"),
    "tunnel/cloudflared.yaml": shipped("deploy/cloudflared.yaml"),
    ".gitignore": "node_modules/\n.wrangler/\n.watchpost/\n.dev.vars\n",
  };
}

function shipped(file: string): string {
  return readFileSync(new URL(`../../${file}`, import.meta.url), "utf8");
}

function wranglerToml({ name, vpcService }: ProjectOptions): string {
  const bindings = Object.entries(DEPLOYMENT.durableObjects);
  const migrations = Object.entries(DEPLOYMENT.migrations).map(
    ([tag, classes]) => `[[migrations]]\ntag = "${tag}"\nnew_sqlite_classes = ${JSON.stringify(classes)}`,
  );
  const vpc = ["[[vpc_services]]", 'binding = "CLUSTER_API"', `service_id = "${vpcService ?? "SERVICE_ID"}"`];
  return `name = "${name}"
main = "${ENTRY}"
compatibility_date = "${DEPLOYMENT.compatibilityDate}"
compatibility_flags = ${JSON.stringify(DEPLOYMENT.compatibilityFlags)}

[durable_objects]
bindings = [
${bindings.map(([binding, className]) => `  { name = "${binding}", class_name = "${className}" },`).join("\n")}
]
# Without this, each deploy waits minutes for objects that never go idle.
code_update_strategy = { mode = "immediate" }

${migrations.join("\n\n")}

# Restarts a cluster's watches if its alarm is ever lost.
[triggers]
crons = ["${CRON}"]

[observability]
enabled = true

# The way to a private API server, for "watchpost connect --binding CLUSTER_API". Add one for each cluster.
${vpc.map((line) => (vpcService ? line : `# ${line}`)).join("\n")}
`;
}
