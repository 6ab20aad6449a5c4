export const VERBS = ["discovery", "get", "list", "watch", "write"] as const;
export type Verb = (typeof VERBS)[number];

/** A request that reached the simulated server, or tried to. */
export interface SimulatedRequest {
  verb: Verb;
  method: string;
  path: string;
  /** Empty for the core group. */
  group?: string | undefined;
  version?: string | undefined;
  /** The plural name. */
  resource?: string | undefined;
  namespace?: string | undefined;
  name?: string | undefined;
  subresource?: string | undefined;
  /** Which page of a list, from 1. */
  page?: number;
  query: Record<string, string>;
  /** Names are in lower case. */
  headers: Record<string, string>;
  body: string;
  /** The clock's time on arrival. */
  at: number;
  /** The HTTP status, once there is an answer. */
  status?: number;
  /** How much of the answer's body the client has read. */
  bytesSent: number;
}

/** Where a list goes on. */
export interface Continuation {
  version: string;
  after: string;
  page: number;
  epoch: number;
}

export function encodeContinuation(continuation: Continuation): string {
  return btoa(JSON.stringify({ ...continuation, after: encodeURIComponent(continuation.after) }));
}

export function decodeContinuation(token: string): Continuation | undefined {
  try {
    const { version, after, page, epoch } = JSON.parse(atob(token)) as Continuation;
    return { version: `${BigInt(version)}`, after: decodeURIComponent(after), page, epoch };
  } catch {
    return undefined;
  }
}

export const isTrue = (flag: string | undefined): boolean => flag !== undefined && !/^(0|false)$/i.test(flag);

const RESOURCE_PATH =
  /^\/(?:api|apis\/([^/]+))\/([^/]+)(?:\/namespaces\/([^/]+)(?!\/status$))?\/([^/]+)(?:\/([^/]+))?(?:\/([^/]+))?\/?$/;

function unescapePath(part: string | undefined): string | undefined {
  try {
    return part && decodeURIComponent(part);
  } catch {
    return part;
  }
}

export function parseRequest(url: string, init: RequestInit, body: string, at: number): SimulatedRequest {
  const { pathname: path, searchParams } = new URL(url);
  const query: Record<string, string> = {};
  searchParams.forEach((value, name) => {
    query[name] ??= value;
  });
  const headers = Object.fromEntries(new Headers(init.headers));
  const method = init.method?.toUpperCase() ?? "GET";
  const request: SimulatedRequest = { verb: "discovery", method, path, query, headers, body, at, bytesSent: 0 };
  const parts = RESOURCE_PATH.exec(path);
  if (!parts) return request;

  const [, group = "", version, namespace, resource, name, subresource] = parts.map(unescapePath);
  const verb = method !== "GET" ? "write" : name ? "get" : isTrue(query.watch) ? "watch" : "list";
  if (verb === "list") request.page = (query.continue && decodeContinuation(query.continue)?.page) || 1;
  return { ...request, verb, group, version, namespace, resource, name, subresource };
}
