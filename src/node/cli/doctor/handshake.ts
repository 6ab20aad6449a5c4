import { isIP } from "node:net";
import { connect } from "node:tls";

const TIMEOUT_MS = 5000;

/** How a TLS handshake from this machine ends. No request is sent. */
export type Handshake = { result: "trusted" } | { result: "untrusted" | "failed"; cause: string };

export function tryHandshake(url: string): Promise<Handshake> {
  const { hostname, port } = new URL(url);
  const host = hostname.replace(/^\[|\]$/g, "");
  const servername = isIP(host) ? undefined : host;
  const socket = connect({ host, port: Number(port || 443), servername, timeout: TIMEOUT_MS });
  return new Promise<Handshake>((resolve) => {
    socket.once("secureConnect", () => resolve({ result: "trusted" }));
    socket.once("timeout", () => resolve({ result: "failed", cause: "it does not answer" }));
    socket.on("error", (error: NodeJS.ErrnoException) => {
      const cause = error.code?.startsWith("ERR_SSL") ? "it does not speak TLS" : (error.code ?? error.message);
      resolve({ result: socket.authorizationError ? "untrusted" : "failed", cause });
    });
  }).finally(() => socket.destroy());
}
