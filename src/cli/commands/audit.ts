import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { yamlLines } from "../../answers/yaml.ts";
import { clusterPath, type Token, tokenPath } from "../../api/index.ts";
import { count, plural } from "../../display/words.ts";
import { readAuthority } from "../../node/authority.ts";
import { selectCluster } from "../api/clusters.ts";
import { openApi } from "../api/endpoint.ts";
import { parseAddress, requireProtected } from "../api/environment.ts";
import { importLog } from "../audit/import.ts";
import { AUDIT_POLICY, webhookKubeconfig } from "../audit/policy.ts";
import { clusterOption, notEmpty, type OutputOptions, outputOption } from "../options.ts";
import { Failure, note, print, printJson } from "../output/terminal.ts";

type Options = OutputOptions & { cluster?: string; url?: string; ca?: string; dir?: string };

const FILES = { policy: "audit-policy.yaml", kubeconfig: "audit-webhook.yaml" };

export function addAuditCommand(program: Command): void {
  const command = program
    .command("audit")
    .description("learn who made each change, from the API server's audit records");
  command
    .command("setup")
    .description("make a token for the API server, and print its audit policy and the webhook's kubeconfig")
    .addOption(clusterOption())
    .option("--url <url>", "Watchpost's URL as the API server reaches it (default: WATCHPOST_URL)", notEmpty)
    .option("--ca <file>", "the certificate authority of that URL, if it has its own", notEmpty)
    .option("--dir <folder>", "write the two files there, in place of printing them", notEmpty)
    .addOption(outputOption())
    .action(setUp);
  command
    .command("import")
    .description("send an audit log, with one event on each line")
    .argument("<file>", "the log, which may end in .gz, or - for standard input", notEmpty)
    .addOption(clusterOption())
    .addOption(outputOption())
    .action(importFile);
}

async function setUp({ output, dir, ...options }: Options): Promise<void> {
  const api = openApi();
  const { name: cluster } = await selectCluster(api, options.cluster);
  const url = options.url ? parseAddress(options.url, "--url") : api.url;
  requireProtected(url, "Watchpost's URL");
  const authority = options.ca && readAuthority(options.ca);
  if (dir) mkdirSync(dir, { recursive: true });
  // An API server may be using the token of an earlier run.
  const taken = (await api.tokens()).map(({ name }) => name);
  const stem = `audit-${cluster}`.slice(0, 58).replace(/-+$/, "");
  let name = stem;
  for (let n = 2; taken.includes(name); n++) name = `${stem}-${n}`;
  const { token = "" } = await api.json<Token>("PUT", tokenPath(name), {
    body: { access: "audit", clusters: [cluster] },
  });
  const documents = {
    policy: AUDIT_POLICY,
    kubeconfig: webhookKubeconfig(url + clusterPath(cluster, "audit"), token, authority),
  };

  if (output === "json") printJson(documents);
  for (const [key, file] of Object.entries(FILES) as [keyof typeof FILES, string][]) {
    const lines = yamlLines(documents[key]);
    if (dir) writeFileSync(join(dir, file), `${lines.join("\n")}\n`, { mode: 0o600 });
    else if (output !== "json") print([...(key === "policy" ? [] : ["---"]), `# ${file}`, ...lines]);
  }
  note([
    `The token "${name}" is made, and may only send audit records. Put the two files on each control plane node, and give kube-apiserver:`,
    `  --audit-policy-file=${FILES.policy} --audit-webhook-config-file=${FILES.kubeconfig} --audit-webhook-batch-max-wait=5s`,
  ]);
}

async function importFile(file: string, { cluster, output }: Options): Promise<void> {
  const api = openApi();
  // A token that only sends audit records cannot list the clusters.
  const totals = await importLog(api, cluster ?? (await selectCluster(api, undefined)).name, file);
  const { stored, repeated, ignored, invalid, firstBadLine } = totals;
  if (output === "json") printJson(totals);
  else
    print(
      `Stored ${plural(stored, "record")}. ${count(repeated)} were known, and ${count(ignored)} changed nothing that is recorded.`,
    );
  const bad = `${plural(invalid, "line")} held no valid audit.k8s.io/v1 event${firstBadLine ? `, such as line ${firstBadLine}` : ""}.`;
  if (invalid > 0 && stored + repeated + ignored === 0)
    throw new Failure([bad, "Give a log with one JSON event on each line."]);
  if (invalid > 0) note(`warning: ${bad}`);
}
