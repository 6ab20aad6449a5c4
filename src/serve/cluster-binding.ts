import type { NodeConnection } from "../node/kubeconfig/connection.ts";
import { ERROR_HEADER, type FetchHandler } from "./http-bridge.ts";

/** The last three tell who answered. Those about the body's encoding no longer hold, since `fetch` has decoded it. */
const RELAYED = ["content-type", "retry-after", "warning", "server", "via", "cf-ray"];

/**
 * Lends a connection to the Worker, for reading from that connection's own server and nothing else.
 * The credentials stay in this process.
 */
export function clusterBinding(connection: NodeConnection): FetchHandler {
  const server = new URL(`${connection.server}/`);
  return async ({ method, url, headers, signal }) => {
    const { host, pathname, search } = new URL(url.replace(/^http:/, server.protocol));
    if (host !== server.host || !pathname.startsWith(server.pathname)) {
      return failure(421, `this binding reaches only ${connection.server}, the server of the kubeconfig in use`);
    }
    if (method !== "GET") return failure(405, "this binding only reads");
    try {
      const accept = headers.get("accept") ?? "application/json";
      const answer = await connection.fetch(server.origin + pathname + search, { headers: { accept }, signal });
      const kept = [...answer.headers].filter(([name]) => RELAYED.includes(name));
      return new Response(answer.body, { status: answer.status, headers: kept });
    } catch (error) {
      const { message, cause } = error as Error;
      return failure(502, `cannot reach ${connection.server}: ${cause instanceof Error ? cause.message : message}`);
    }
  };
}

function failure(code: number, message: string): Response {
  const status = { apiVersion: "v1", kind: "Status", status: "Failure", code, message };
  return Response.json(status, { status: code, headers: code === 405 ? {} : { [ERROR_HEADER]: encodeURI(message) } });
}
