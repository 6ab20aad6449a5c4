/** The same faults for both informers, and what each did. */
import { isDeepStrictEqual } from "node:util";
import { SCENARIOS, type Scenario } from "../faults/scenarios.ts";
import { type Side, setStage, WAIT_SECONDS } from "../faults/stage.ts";
import { type Findings, table } from "../report.ts";
import { closing } from "../run.ts";

const listed = (events: string[]) => events.join(", ") || "no event";

function outcome({ play, expected }: Scenario, side: Side) {
  return closing(setStage(side), async (stage) => {
    const remark = await play(stage);
    await stage.settle();
    const isCurrent = stage.isCurrent();
    const isRight = isCurrent && remark?.isRight !== false && isDeepStrictEqual(stage.heard, expected);
    const seen = [listed(stage.heard), remark?.text, isCurrent ? undefined : "the cache is stale"];
    return `${isRight ? "Right" : "**Wrong**"}: ${seen.filter(Boolean).join("; ")}`;
  });
}

export async function faults(): Promise<Findings> {
  const rows: string[][] = [];
  for (const scenario of SCENARIOS) {
    const [library, peer] = [await outcome(scenario, "library"), await outcome(scenario, "peer")];
    rows.push([scenario.title, listed(scenario.expected), library, peer]);
  }
  return [
    "### Faults",
    table(["Fault", "Events due", "The library", "client-node"], rows),
    [
      "Both run against the simulator over HTTP. `a2` is the second revision of the pod `a`.",
      "Right and wrong are by the library's guarantees, not all of which client-node claims.",
      `Each has ${WAIT_SECONDS} s to catch up. client-node is started again one second after an error, unless the fault says otherwise.`,
    ].join("\n"),
  ];
}
