/** Ways in which aggregated API servers and proxies differ from kube-apiserver. */
import type { SimulatedApiServer } from "../../src/testing/index.ts";

type Json = ReturnType<typeof JSON.parse>;
/** Changes the body of an answer in place. */
type Rewrite = (body: Json, url: URL) => void;

/** Puts `rewrite` over each successful answer but a watch's. `connection` is for an informer, `handle` for a listener. */
export function rewriting(server: SimulatedApiServer, rewrite: Rewrite) {
  const fetch = async (address: string, init: RequestInit) => {
    const url = new URL(address);
    const response = await server.fetch(url, init);
    if (!response.ok || url.searchParams.has("watch")) return response;
    const body = await response.json();
    rewrite(body, url);
    return new Response(JSON.stringify(body), { headers: response.headers });
  };
  return {
    connection: { ...server.connection, fetch },
    handle: ({ url, method, headers, signal }: Request) => fetch(url, { method, headers, signal }),
  };
}

/** Rewrites the lists of one resource alone. */
export const rewritingLists = (server: SimulatedApiServer, plural: string, rewrite: Rewrite) =>
  rewriting(server, (body, url) => url.pathname.endsWith(`/${plural}`) && rewrite(body, url));

/** A list has the version of the newest object, in the collection or on the page, so a deletion can lower it. */
export function versionedByNewest(server: SimulatedApiServer, plural: string, within = "collection") {
  server.configure({ streamingList: "unprocessable" });
  return rewritingLists(server, plural, (list) => {
    const objects: Json[] = within === "page" ? list.items : server.list(plural);
    list.metadata.resourceVersion = `${Math.max(1, ...objects.map(({ metadata }) => Number(metadata.resourceVersion)))}`;
  });
}

/** Lists of widgets have no UIDs, and end with a second `twin` of other content, and of this other `metadata`. */
export function repeatingTwin(server: SimulatedApiServer, metadata: object = {}) {
  return rewritingLists(server, "widgets", ({ items }) => {
    for (const item of items) item.metadata.uid = undefined;
    const twin = items.find((item: Json) => item.metadata.name === "twin");
    if (twin) items.push({ ...twin, metadata: { ...twin.metadata, ...metadata }, spec: { copy: "second" } });
  });
}

/** The fault of a page that a proxy made, which names itself as `server`. */
export const proxyPage = (status: number, server: string, headers: Record<string, string> = {}) =>
  ({ type: "html", status, headers: { server, ...headers } }) as const;

/** The same, as an API gateway writes it. */
export const proxyJson = (status: number, server: string, body: object, headers: Record<string, string> = {}) => ({
  ...proxyPage(status, server, { "content-type": "application/json", ...headers }),
  body: JSON.stringify(body),
});
