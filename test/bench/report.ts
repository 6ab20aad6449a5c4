import { createRequire } from "node:module";
import { availableParallelism, cpus, release, totalmem, type } from "node:os";
import { POD_BYTES } from "./rig/pod.ts";
import type { Options } from "./run.ts";

export interface Target {
  text: string;
  isMet(value: number): boolean;
}

/** One line of the main table. With a peer, the target is for the ratio, or else for the `difference`. */
export interface Row {
  measure: string;
  unit?: string;
  watchpost: number;
  peer?: number;
  difference?: boolean;
  target?: Target;
}

/** Rows of the main table, and sections of Markdown that follow it. */
export type Findings = (Row | string)[];

export const atLeast = (limit: number): Target => ({ text: `at least ${limit}`, isMet: (value) => value >= limit });
export const atMost = (limit: number, unit = ""): Target => ({
  text: `at most ${limit} ${unit}`.trim(),
  isMet: (value) => value <= limit,
});
export const under = (limit: number, unit: string): Target => ({
  text: `under ${limit} ${unit}`,
  isMet: (value) => value < limit,
});

export const figure = (value: number) =>
  value.toLocaleString("en-US", Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });

export function table(head: string[], rows: string[][]) {
  const line = (cells: string[]) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [line(head), `|${"---|".repeat(head.length)}`, ...rows.map(line)].join("\n");
}

function cells({ measure, unit = "", watchpost, peer, difference, target }: Row) {
  const amount = (value: number) => `${figure(value)} ${unit}`.trim();
  const judged = peer === undefined ? watchpost : difference ? watchpost - peer : watchpost / peer;
  const comparison = difference ? `${judged < 0 ? "" : "+"}${amount(judged)}` : figure(judged);
  const beside = peer === undefined ? ["", ""] : [amount(peer), comparison];
  const verdict = target ? [target.text, target.isMet(judged) ? "yes" : "**no**"] : ["", ""];
  return [measure, amount(watchpost), ...beside, ...verdict];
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
  const main = table(["Measure", "Watchpost", "client-node", "Ratio", "Target", "Met"], rows.map(cells));
  const sections = findings.filter((finding) => typeof finding === "string");
  return [...(rows.length > 0 ? [main] : []), ...sections, conditions(options)].join("\n\n");
}
