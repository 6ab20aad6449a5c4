import { Agent, fetch as undiciFetch } from "undici";
import type { Fetch } from "../../src/kube/connection.ts";

/**
 * Sends JSON and gives the parsed answer. A string body goes as it is, and `PATCH` is a merge patch.
 * Any status but 2xx throws an error that has `status`.
 */
export type ClusterRequest = <T = Record<string, unknown>>(method: string, path: string, body?: unknown) => Promise<T>;

/** A `fetch` that trusts one authority and no other. */
export function trustingFetch(ca: string): { fetch: Fetch; close(): Promise<void> } {
  const dispatcher = new Agent({ connect: { ca }, bodyTimeout: 0, allowH2: false });
  return {
    fetch: (url, init) => (undiciFetch as unknown as Fetch)(url, { ...init, dispatcher } as RequestInit),
    close: () => dispatcher.destroy(),
  };
}

export function createRequest(fetch: Fetch, server: string, token: string): ClusterRequest {
  return async (method, path, body) => {
    const response = await fetch(server + path, {
      method,
      headers: {
        authorization: `Bearer ${token}`,
        "content-type": method === "PATCH" ? "application/merge-patch+json" : "application/json",
      },
      body: body === undefined || typeof body === "string" ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const { ok, status, headers } = response;
    if (!ok) throw Object.assign(new Error(`${method} ${path} answered ${status}: ${text}`), { status });
    return headers.get("content-type")?.includes("json") ? JSON.parse(text) : text;
  };
}
