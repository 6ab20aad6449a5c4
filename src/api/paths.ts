export type Query = Record<string, string | number | boolean | undefined>;

export const NAME_RULE = "Use up to 63 lower-case letters, digits and inner hyphens.";

/** Checked before a name goes into a path, where `..` would lead to another route. */
export const isName = (text: string): boolean => /^(?!-)[-a-z0-9]{1,63}(?<!-)$/.test(text);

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
