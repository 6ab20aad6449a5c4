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

/** For `TlsError` and `Unreachable`. The runtime gives no code for a failed connection, so its words pick the remedy. */
export function diagnoseNetwork({ reason, message }: Fault, { role, url, trust, reach }: Peer): Diagnosis {
  // The general advice at the end mentions certificates whatever the cause.
  const detail = message.replace(/ Check that .*$/, "");
  const cause = detail.replaceAll(url, "");
  if (reason === "TlsError" && /certificate/i.test(cause)) {
    const remedy = [...trust, "The certificate must also be in date, and name the URL's host."];
    return { reason, summary: `Watchpost does not trust the TLS certificate of ${role}.`, detail, remedy };
  }
  if (reason === "TlsError") {
    const remedy = ["Check that the URL's port is one that speaks HTTPS."];
    return { reason, summary: `The TLS handshake with ${role} fails.`, detail, remedy };
  }
  const unreachable = { reason, summary: `Watchpost cannot reach ${role} at ${url}.`, detail };
  if (!/internal error/i.test(cause) || !url.startsWith("https:")) return { ...unreachable, remedy: reach };
  const guess = "The runtime gives no cause: its TLS certificate may not be trusted, or its name may not resolve.";
  return { ...unreachable, summary: `${unreachable.summary} ${guess}`, remedy: [...reach, ...trust] };
}
