import type { Command } from "commander";
import { describeDropped } from "../../display/delivery.ts";
import { openApi } from "../api/endpoint.ts";
import { awaitSync, syncFailures } from "../api/sync.ts";
import { carryOut, labelOf, type Outcome, plan } from "../config/plan.ts";
import { notEmpty, type OutputOptions, outputOption, timeoutOption } from "../options.ts";
import { confirm } from "../output/confirm.ts";
import { warnOfDropped } from "../output/dropped.ts";
import { note, print, printJson } from "../output/terminal.ts";

interface ApplyOptions extends OutputOptions {
  file: string;
  dryRun?: boolean;
  prune?: boolean;
  yes?: boolean;
  wait: boolean;
  timeout: number;
}

const DETAILS = `
The file can be up to 16 MiB, in UTF-8, or in UTF-16 with a byte order mark.
YAML anchors and << work, and top-level keys that start with x- can hold them.

\${NAME} in a value or a cluster's name is replaced by that environment variable,
always as text. An unset or empty variable is an error. Inside [ ] or { }, put
quotes around it. Write $\${ for a literal \${.`;

export function addApplyCommand(program: Command): void {
  program
    .command("apply")
    .description("create or change clusters, watches, alerts, silences, webhooks and tokens from a file")
    .requiredOption("-f, --file <file>", "YAML or JSON, or - for standard input", onlyOnce)
    .option("--dry-run", "check the file and say what would change")
    .option(
      "--prune",
      "delete what is missing from each watches, alerts, silences, webhooks and tokens section of the file",
    )
    .option("-y, --yes", "on a terminal, do not ask before undelivered events are dropped")
    .option("--no-wait", "do not wait for watches to sync")
    .addOption(timeoutOption())
    .addOption(outputOption())
    .addHelpText("after", DETAILS)
    .action(apply);
}

function onlyOnce(file: string, earlier: string | undefined): string {
  if (earlier) throw new Error("apply takes one file. Run it once for each.");
  return notEmpty(file);
}

async function apply(options: ApplyOptions): Promise<void> {
  const { file, dryRun = false, prune = false, yes, wait, timeout, output } = options;
  // Loaded here, so that the other commands start without a YAML parser.
  const { readConfig } = await import("../config/read.ts");
  const config = await readConfig(file, process.env);
  const api = openApi();
  const steps = await plan(api, config, { prune });
  const isDropping = !dryRun && warnOfDropped(steps.map(({ outcome }) => outcome));
  if (isDropping && !yes) await confirm("Drop them?");
  const outcomes: Outcome[] = [];
  try {
    for (const step of steps) {
      const outcome = dryRun ? step.outcome : await carryOut(api, step);
      outcomes.push(outcome);
      if (output === "table") print(describe(outcome, dryRun));
    }
  } finally {
    // After a failure too: a generated secret can never be read again.
    if (output === "json") printJson({ dryRun, items: outcomes });
  }
  if (dryRun || !wait) return;
  const watches = outcomes.flatMap(({ kind, action, cluster = "", name }) =>
    kind === "watch" && action !== "deleted" ? { cluster, name } : [],
  );
  const failures = syncFailures(await awaitSync(api, watches, { timeout }));
  note(failures.map((line, index) => (index < failures.length - 1 ? `warning: ${line}` : line)));
}

function describe(outcome: Outcome, dryRun: boolean): string[] {
  const { action, changes, secret, token, dropped } = outcome;
  const loss = dropped && `drops ${describeDropped(dropped)}`;
  const remarks = [...(changes ?? []), loss, dryRun && "dry run"].filter(Boolean);
  const line = `${labelOf(outcome)} ${action}`;
  return [
    remarks.length > 0 ? `${line} (${remarks.join(", ")})` : line,
    ...(secret ? [`  Its signing secret, shown only this once: ${secret}`] : []),
    ...(token ? [`  The ${outcome.kind === "cluster" ? "agent's " : ""}token, shown only this once: ${token}`] : []),
  ];
}
