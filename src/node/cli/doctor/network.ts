import type { LastError } from "../api/types.ts";
import type { Diagnosis } from "./finding.ts";
import { tryHandshake } from "./handshake.ts";

export interface Peer {
  /** Such as "the API server". */
  role: string;
  url: string;
  /** Watchpost runs on this machine and connects directly, so a connection from here goes the same way. */
  isReachedFromHere: boolean;
  /** How to make Watchpost trust its certificate. */
  trust: string[];
  /** What else to check when it does not answer. */
  reach: string[];
}

export const TRUST_LOCALLY = 'With "watchpost serve", set NODE_EXTRA_CA_CERTS to the file of its CA, and restart it.';

/** Tells a certificate that is not trusted from a peer that cannot be reached. */
export async function diagnoseNetwork({ reason, message }: LastError, peer: Peer): Promise<Diagnosis> {
  const { role, url, trust, reach } = peer;
  const untrusted = { reason: "TlsError", summary: `Watchpost does not trust the TLS certificate of ${role}.` };
  const unreachable = { reason: "Unreachable", summary: `Watchpost cannot reach ${role} at ${url}.` };
  if (reason === "TlsError") return { ...untrusted, detail: message, remedy: trust };
  // Self-hosted workerd says no more than this of a bad certificate, or of a name that does not resolve.
  if (!/internal error/i.test(message)) return { ...unreachable, detail: message, remedy: reach };

  const handshake = peer.isReachedFromHere && url.startsWith("https:") ? await tryHandshake(url) : undefined;
  if (handshake?.result === "untrusted") {
    return { ...untrusted, detail: `A TLS handshake with ${url} fails with ${handshake.cause}.`, remedy: trust };
  }
  if (handshake?.result === "failed") {
    return { ...unreachable, detail: `A connection from this machine fails too: ${handshake.cause}.`, remedy: reach };
  }
  const likely = url.startsWith("https:") ? "its TLS certificate is not trusted, or its name" : "its name";
  const summary = `${unreachable.summary} The runtime gives no cause; most often ${likely} does not resolve.`;
  const detail = handshake ? "This shell trusts the certificate, so compare its NODE_EXTRA_CA_CERTS." : message;
  return { reason: "Unreachable", summary, detail, remedy: url.startsWith("https:") ? [...trust, ...reach] : reach };
}
