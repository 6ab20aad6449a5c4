import { createRequire } from "node:module";
import { availableParallelism, cpus, release, totalmem, type } from "node:os";
import { POD_BYTES } from "./rig/pod.ts";
import type { Options } from "./run.ts";

/** One line of the main table. With a peer it has the ratio, or else the `difference`. */
interface Row {
  measure: string;
  unit?: string;
  watchpost: number;
  peer?: number;
  difference?: boolean;
}

/** Rows of the main table, and sections of Markdown that follow it. */
export type Findings = (Row | string)[];

export const figure = (value: number) =>
  value.toLocaleString("en-US", Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });

export function table(head: string[], rows: string[][]) {
  const line = (cells: string[]) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [line(head), `|${"---|".repeat(head.length)}`, ...rows.map(line)].join("\n");
}

function cells({ measure, unit = "", watchpost, peer, difference }: Row) {
  const amount = (value: number) => `${figure(value)} ${unit}`.trim();
  if (peer === undefined) return [measure, amount(watchpost), "", ""];
  const comparison = difference
    ? `${watchpost < peer ? "" : "+"}${amount(watchpost - peer)}`
    : figure(watchpost / peer);
  return [measure, amount(watchpost), amount(peer), comparison];
}

function conditions({ scale, rounds, profile }: Options) {
  const require = createRequire(import.meta.url);
  const versions = ["workerd", "miniflare", "@kubernetes/client-node"].map(
    (name) => `${name} ${require(`${name}/package.json`).version}`,
  );
  return [
    `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, ${type()} ${release()}.`,
    `Node ${process.versions.node}, ${versions.join(", ")}.`,
    `Pods of ${figure(POD_BYTES)} bytes, scale ${scale}. Timings are medians of ${rounds} ${rounds === 1 ? "round" : "rounds"}.`,
    ...(profile ? ["The profiler was on, which slows both sides."] : []),
    "All of it ran on this one machine, and none on Cloudflare's network.",
  ].join("\n");
}

export function report(findings: Findings, options: Options) {
  const rows = findings.filter((finding) => typeof finding !== "string");
  const main = table(["Measure", "Watchpost", "client-node", "Ratio"], rows.map(cells));
  const sections = findings.filter((finding) => typeof finding === "string");
  return [...(rows.length > 0 ? [main] : []), ...sections, conditions(options)].join("\n\n");
}
