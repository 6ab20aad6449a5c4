/** `npm run bench`. The tables go to standard output, and progress to standard error. */

import { Argument, Command, InvalidArgumentError } from "commander";
import { agent, agentCost, agentMemory } from "./measures/agent.ts";
import { alerts, silences } from "./measures/alerts.ts";
import { backup } from "./measures/backup.ts";
import { cost } from "./measures/cost.ts";
import { faults } from "./measures/faults.ts";
import { fleet } from "./measures/fleet.ts";
import { growth, lookup } from "./measures/growth.ts";
import { history } from "./measures/history.ts";
import { memory, memoryOfClusters, memoryOfMillion } from "./measures/memory.ts";
import { neighbours } from "./measures/neighbours.ts";
import { network } from "./measures/network.ts";
import { page } from "./measures/page.ts";
import { deepPast, past, pastOfRelease, watchers } from "./measures/past.ts";
import { preset } from "./measures/preset.ts";
import { questions } from "./measures/questions.ts";
import { rows } from "./measures/rows.ts";
import { setCosts, sets } from "./measures/sets.ts";
import { batches, delivery, ingest, latency, library, restart } from "./measures/speed.ts";
import { startup } from "./measures/startup.ts";
import { upgrade } from "./measures/upgrade.ts";
import { incidents, storm } from "./measures/why.ts";
import { type Findings, report } from "./report.ts";
import { type Options, type Run, startRun } from "./run.ts";

const MEASURES: Record<string, (run: Run) => Promise<Findings>> = {
  ingest,
  delivery,
  batches,
  network,
  latency,
  restart,
  library,
  rows,
  history,
  memory,
  "memory-million": memoryOfMillion,
  "memory-clusters": memoryOfClusters,
  growth,
  lookup,
  page,
  past,
  "past-release": pastOfRelease,
  "past-deep": deepPast,
  watchers,
  questions,
  startup,
  upgrade,
  backup,
  fleet,
  sets,
  "sets-cost": setCosts,
  preset,
  agent,
  "agent-memory": agentMemory,
  "agent-cost": agentCost,
  alerts,
  incidents,
  storm,
  silences,
  neighbours,
  cost,
  faults,
};

const numberThat = (isValid: (value: number) => boolean, rule: string) => (text: string) => {
  if (!isValid(Number(text))) throw new InvalidArgumentError(`It must be ${rule}.`);
  return Number(text);
};
const scale = numberThat((value) => value >= 0.01 && value <= 5, "from 0.01 to 5");
const rounds = numberThat((value) => Number.isInteger(value) && value > 0, "a whole number above 0");

const program = new Command("npm run bench --")
  .description("Measures Watchpost beside a forwarder on @kubernetes/client-node.")
  .addArgument(new Argument("[names...]", "the measures to take; all by default").choices(Object.keys(MEASURES)))
  .option("--scale <factor>", "multiplies the numbers of pods and events", scale, 1)
  .option("--rounds <count>", "how often each timing is taken", rounds, 3)
  .option("--profile", "write a CPU profile of each timed part, and print its top functions", false)
  .parse();

const options = program.opts<Options>();
const run = startRun(options);
const findings: Findings = [];
for (const name of program.args.length > 0 ? program.args : Object.keys(MEASURES)) {
  console.error(name);
  try {
    findings.push(...(await MEASURES[name](run)));
  } catch (error) {
    console.error(error);
    findings.push(`**${name} failed:** ${error}`);
    process.exitCode = 1;
  }
}
await run.close();
// A measure that failed may have left a subject running. Each ends with this process.
process.stdout.write(`${report(findings, options)}\n`, () => process.exit());
