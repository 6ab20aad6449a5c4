import type { Command } from "commander";
import { plural } from "../../display/words.ts";
import { eachCluster, NO_CLUSTERS, selectClusters, visibleTokens } from "../api/clusters.ts";
import { openApi } from "../api/endpoint.ts";
import { type Examined, examine, examineTokens } from "../doctor/examine.ts";
import { type OutputOptions, outputOption } from "../options.ts";
import { print, printJson } from "../output/terminal.ts";

interface DoctorOptions extends OutputOptions {
  sendTest?: boolean;
}

const MARKS = { ok: "ok  ", warning: "warn", problem: "FAIL" };
const INDENT = " ".repeat(8);

const DETAILS = `
The exit code is 1 if there is a problem. Warnings leave it 0.

In JSON, a finding's "reason" is a stable word for scripts. It is a watch's
lastError.reason, or one of these:
  cluster  Buffered, NoAnswer, RenewalFailed, TokenExpires, InvalidAuditRecords
  watch    Syncing, NoConnection, Unavailable, TooManyStreams
  alert    Waiting, Expression, NoWebhook, Unsent
  webhook  Unreachable, TlsError, Timeout, Rejected, Redirect, Gone, Paused,
           MissingWatch, MissingAlert, DeadLetters, Overflow, FilterError,
           InvalidSettings, PrivateUrl, MissingBinding, PartialSuccess`;

export function addDoctorCommand(program: Command): void {
  program
    .command("doctor")
    .description("say why a watch or webhook is failing, and what to do")
    .argument("[cluster]", "only this cluster")
    .option("--send-test", "also send a test event to each webhook")
    .addOption(outputOption())
    .addHelpText("after", DETAILS)
    .action(doctor);
}

async function doctor(name: string | undefined, options: DoctorOptions): Promise<void> {
  const api = openApi();
  const clusters = await selectClusters(api, name);
  if (clusters.length === 0) throw new Error(NO_CLUSTERS);
  const reports = await eachCluster(clusters, (cluster) => examine(api, cluster, options));
  const ofTokens = name ? [] : examineTokens(await visibleTokens(api));
  const findings = [...reports.flat(), ...ofTokens];
  const [problems, warnings] = ["problem", "warning"].map((kind) => findings.filter((f) => f.level === kind).length);
  if (problems) process.exitCode = 1;
  if (options.output === "json") return printJson({ ok: !problems, items: findings });

  for (const report of reports) print([`cluster ${report[0]?.cluster}`, ...foldAlerts(report).flatMap(describe), ""]);
  if (ofTokens.length > 0) print(["tokens", ...ofTokens.flatMap(describe), ""]);
  print(
    `${problems ? plural(problems, "problem") : "No problems"}${warnings ? `, ${plural(warnings, "warning")}` : ""}.`,
  );
}

/** The preset has many alerts, and most often the same is to be said of each. */
function foldAlerts(report: Examined[]): Examined[] {
  const alike = Map.groupBy(report, (each) =>
    each.subject.startsWith("alert ") && each.level !== "problem" ? JSON.stringify({ ...each, subject: "" }) : each,
  );
  return [...alike.values()].flatMap(([first, ...rest]) =>
    first && rest.length > 2
      ? { ...first, subject: `${first.subject} and ${rest.length} others` }
      : [first ?? [], rest].flat(),
  );
}

function describe({ level, subject, summary, detail, remedy = [] }: Examined): string[] {
  return [
    `  ${MARKS[level]}  ${subject}: ${summary}`,
    ...(detail ? [`${INDENT}Seen: ${detail}`] : []),
    ...remedy.map((line, index) => `${INDENT}${index === 0 ? "Fix: " : "     "} ${line}`),
  ];
}
