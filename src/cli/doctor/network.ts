import type { Diagnosis, Fault } from "./finding.ts";

export interface Peer {
  /** Such as "the API server". */
  role: string;
  url: string;
  /** How to make Watchpost trust its certificate. */
  trust: string[];
  /** What to check when it does not answer. */
  reach: string[];
}

export const TRUST_LOCALLY = 'With "watchpost serve", set NODE_EXTRA_CA_CERTS to the file of its CA, and restart it.';

/** Tells a certificate that is not trusted from a peer that cannot be reached. */
export function diagnoseNetwork({ message }: Fault, { role, url, trust, reach }: Peer): Diagnosis {
  // The general advice at the end mentions certificates whatever the cause.
  const detail = message.replace(/ Check that .*$/, "");
  const cause = detail.replaceAll(url, "");
  if (/certificate/i.test(cause)) {
    const remedy = [...trust, "The certificate must also be in date, and name the URL's host."];
    return { reason: "TlsError", summary: `Watchpost does not trust the TLS certificate of ${role}.`, detail, remedy };
  }
  if (/\b(TLS|SSL)\b/i.test(cause)) {
    const remedy = ["Check that the URL's port is one that speaks HTTPS."];
    return { reason: "TlsError", summary: `The TLS handshake with ${role} fails.`, detail, remedy };
  }
  const unreachable = { reason: "Unreachable", summary: `Watchpost cannot reach ${role} at ${url}.`, detail };
  if (!/internal error/i.test(cause) || !url.startsWith("https:")) return { ...unreachable, remedy: reach };
  const guess = "The runtime gives no cause: its TLS certificate may not be trusted, or its name may not resolve.";
  return { ...unreachable, summary: `${unreachable.summary} ${guess}`, remedy: [...reach, ...trust] };
}
