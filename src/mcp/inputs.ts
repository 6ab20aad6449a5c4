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

/** The named cluster, or else all. */
export async function clustersOf(api: Api, name: string | undefined): Promise<string[]> {
  const names = name ? [name] : (await api.clusters()).map((cluster) => cluster.name);
  if (names.length === 0) throw new Error("Watchpost has no cluster that this token may see.");
  return names;
}

/** The named cluster, or the only one. */
export async function clusterOf(api: Api, name: string | undefined): Promise<string> {
  const [first = "", ...others] = await clustersOf(api, name);
  if (others.length > 0) throw new Error(`give cluster, as one of ${[first, ...others].join(", ")}.`);
  return first;
}

/** An answer about the present comes from the cache, which may be behind. */
export async function describeBehind(api: Api, names: string[]): Promise<string[]> {
  const behind = (await api.clusters()).filter(({ name, status }) => names.includes(name) && status.phase !== "live");
  return behind.map(
    ({ name, status }) => `cluster ${name} is ${status.phase}, so this may be out of date. status says why.`,
  );
}
