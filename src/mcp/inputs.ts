/** The arguments that several tools take. They are named as the HTTP API's parameters. */
import { z } from "zod";
import { type Api, ageOf, isName, NAME_RULE } from "../api/index.ts";

const text = (description: string): z.ZodOptional<z.ZodString> => z.string().optional().describe(description);

export const clusterName = z.string().refine(isName, NAME_RULE);

export const INPUTS = {
  cluster: clusterName.optional().describe("Needed only where there are several."),
  namespace: text("One namespace. By default, all."),
  resource: z.string().describe("As kubectl names it, such as deployments, pods or cm."),
  subject: z.string().describe("One object, as namespace/name, or as its name if it has no namespace."),
};

export function moment(description: string): z.ZodOptional<z.ZodString> {
  return text(`${description} An age such as 10m, 2h or 3d, an RFC 3339 time, or a sequence.`);
}

export function expressions(variables: string): Record<"where" | "countBy", z.ZodOptional<z.ZodString>> {
  return {
    where: text(`CEL over ${variables} that must be true, such as object.?status.phase.orValue("") == "Pending".`),
    countBy: text("CEL that gives a string or a list of strings. The answer then counts each, and lists nothing."),
  };
}

/** A moment as the API takes it. */
export function momentOf(given: string | undefined): string | undefined {
  const age = ageOf(given?.trim().toLowerCase() ?? "");
  return age === undefined ? given : new Date(Math.max(0, Date.now() - age)).toISOString();
}

interface Asked {
  names: string[];
  /** An answer about the present comes from the cache, which may be behind. */
  describeBehind(): Promise<string[]>;
}

/** The named cluster, or else all. A list of clusters asks each of them, so it is read at most once. */
export async function clustersOf(api: Api, name: string | undefined): Promise<Asked> {
  const all = name ? undefined : await api.clusters();
  const names = all?.map((cluster) => cluster.name) ?? [name as string];
  if (names.length === 0) throw new Error("Watchpost has no cluster that this token may see.");
  const describeBehind = async (): Promise<string[]> =>
    (all ?? (await api.clusters()))
      .filter(({ name, status }) => names.includes(name) && status.phase !== "live")
      .map(({ name, status }) => `cluster ${name} is ${status.phase}, so this may be out of date. status says why.`);
  return { names, describeBehind };
}

/** The named cluster, or the only one. */
export async function clusterOf(api: Api, name: string | undefined): Promise<string> {
  const [first = "", ...others] = (await clustersOf(api, name)).names;
  if (others.length > 0) throw new Error(`give cluster, as one of ${[first, ...others].join(", ")}.`);
  return first;
}
