import type { TokenSettings } from "../../../settings/token.ts";
import { api } from "../api/api.ts";
import { clock } from "../format.ts";

/** What would make a token useless. The API allows it, since a token may be made before its cluster or watch. */
export async function doubtsAbout({ clusters, watches, expiresAt }: Partial<TokenSettings>): Promise<string> {
  const doubts: string[] = [];
  const check = (noun: string, given: string[] | undefined, known: { name: string }[]): void => {
    const unknown = given?.filter((each) => !known.some(({ name }) => name === each)) ?? [];
    if (unknown.length > 0) doubts.push(`There is no ${noun} “${unknown.join("” or “")}”.`);
  };
  const all = clusters || watches ? await api.clusters() : [];
  check("cluster", clusters, all);
  const named = all.filter(({ name }) => watches && (clusters?.includes(name) ?? true));
  // A cluster that does not answer must not keep a token from being made.
  const lists = await Promise.all(named.map(({ name }) => api.list(name, "watches").catch(() => [])));
  check("watch", watches, lists.flat());
  if (expiresAt && Date.parse(expiresAt) <= Date.now())
    doubts.push(`Its expiry, ${clock(expiresAt)}, has passed, so the token will not work.`);
  return doubts.join(" ");
}
