export type Query = Record<string, string | number | boolean | undefined>;

/** The path of a cluster, or of something in it. */
export function clusterPath(...steps: string[]): string {
  return `/v1/clusters/${steps.map(encodeURIComponent).join("/")}`;
}

export const tokenPath = (name: string): string => `/v1/tokens/${encodeURIComponent(name)}`;

/** `?a=1`, without the empty values, or nothing. */
export function queryString(query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  return given.length > 0 ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : "";
}
