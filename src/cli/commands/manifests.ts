import { type Command, Option } from "commander";
import { describeSearch, describeUnrestored, documentsOf, warningsOf } from "../../answers/manifests.ts";
import { surveyPages } from "../../answers/survey.ts";
import type { Manifests } from "../../api/index.ts";
import { selectCluster } from "../api/clusters.ts";
import { openApi } from "../api/endpoint.ts";
import { localTime, parseEnd } from "../moment.ts";
import { clusterOption, momentOption, notEmpty } from "../options.ts";
import { drained, note, print, warn } from "../output/terminal.ts";

interface ManifestsOptions {
  cluster?: string;
  namespace?: string;
  at?: string;
  beforeDeletion?: boolean;
}

export function addManifestsCommand(program: Command): void {
  program
    .command("manifests")
    .description("print objects as they were, as YAML for kubectl apply")
    .argument("[resource]", "as kubectl names it, or a watch (default: all of the namespace)", notEmpty)
    .argument("[object]", "one object, as NAME or NAMESPACE/NAME", notEmpty)
    .addOption(clusterOption())
    .option("-n, --namespace <name>", "only this namespace", notEmpty)
    .addOption(momentOption("--at", "as they were at this moment (default: now)"))
    .addOption(
      new Option("--before-deletion", "as they were just before the object or namespace was deleted").conflicts("at"),
    )
    .action(manifests);
}

async function manifests(
  resource: string | undefined,
  subject: string | undefined,
  options: ManifestsOptions,
): Promise<void> {
  const { namespace, beforeDeletion } = options;
  if (!resource && !namespace) throw new Error("name a resource, or a namespace with --namespace.");
  const api = openApi();
  const { name } = await selectCluster(api, options.cluster);
  const query = { resource, subject, namespace, beforeDeletion, at: options.at && parseEnd(options.at) };
  const warnings: string[] = [];
  const unrecorded: Manifests["unrecorded"] = [];
  let made = 0;
  let fit = 0;
  for await (const page of surveyPages<Manifests>(api, name, "manifests", query)) {
    print(page.items.flatMap(documentsOf));
    warnings.push(...page.items.flatMap(warningsOf));
    unrecorded.push(...page.unrecorded);
    made += page.made;
    fit += page.items.filter(({ unfit }) => !unfit).length;
    await drained();
    if (page.metadata.continue) continue;
    note(`From the cluster ${name}. ${describeSearch(page, made, localTime)}`);
    warn([...warnings, ...describeUnrestored(page, unrecorded, localTime, namespace)]);
  }
  if (fit === 0) throw new Error("there is nothing to apply.");
}
