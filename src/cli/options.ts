/** The options and argument parsers that several commands share. */

import { InvalidArgumentError, Option } from "commander";
import { isName, NAME_RULE } from "../api/index.ts";
import { PRESETS } from "../preset/index.ts";
import { parseMoment } from "./moment.ts";

export interface OutputOptions {
  output: "table" | "json";
}

export function outputOption(): Option {
  return new Option("-o, --output <format>", "table for people, json for scripts")
    .choices(["table", "json"])
    .default("table");
}

export function clusterOption(): Option {
  return new Option("-c, --cluster <name>", "the cluster, if Watchpost has several").env("WATCHPOST_CLUSTER");
}

export function presetOption(description: string): Option {
  return new Option("--preset <name>", description).choices(Object.keys(PRESETS));
}

export function slackOption(): Option {
  return new Option("--slack <url>", "send every alert to this incoming webhook of Slack").argParser(notEmpty);
}

export function timeoutOption(): Option {
  return new Option("--timeout <seconds>", "how long to wait for watches to sync")
    .argParser((value) => wholeNumber(0, 86_400)(value.replace(/s$/, "")))
    .default(300);
}

/** Its value is the text as it was typed, once that is known to be a moment. What it means depends on its use. */
export function momentOption(flag: string, description: string): Option {
  const forms = "90m, 2h, 3d, a local 10:05, an RFC 3339 time or a sequence";
  return new Option(`${flag} <moment>`, `${description}: ${forms}`).argParser((value) => parseMoment(value) && value);
}

export function whereOption(variables: string): Option {
  return new Option("--where <cel>", `only where this CEL over ${variables} is true`).argParser(notEmpty);
}

export function countByOption(): Option {
  return new Option("--count-by <cel>", "count by the string, or each of the strings, that this CEL gives").argParser(
    notEmpty,
  );
}

export function wholeNumber(least: number, most: number): (value: string) => number {
  return (value) => {
    if (/^\d+$/.test(value) && Number(value) >= least && Number(value) <= most) return Number(value);
    throw new InvalidArgumentError(`Give a number from ${least} to ${most}.`);
  };
}

export function parseName(value: string): string {
  if (isName(value)) return value;
  throw new InvalidArgumentError(NAME_RULE);
}

/** For an option that takes `a,b` and may be repeated. An empty one, as from an unset shell variable, is refused. */
export function listOf(parse: (item: string) => string = String): (value: string, earlier?: string[]) => string[] {
  return (value, earlier = []) => {
    const items = value.split(/[\s,]+/).filter(Boolean);
    if (items.length === 0) throw new InvalidArgumentError("It cannot be empty.");
    return [...new Set([...earlier, ...items.map(parse)])];
  };
}

/** An unset shell variable must not select a default, such as the user's current cluster. */
export function notEmpty(value: string): string {
  if (value.trim() === "") throw new InvalidArgumentError("It cannot be empty.");
  return value;
}
