import { getCACertificates } from "node:tls";
import type { WorkerOptions } from "miniflare";

type Binding = NonNullable<WorkerOptions["config"]["env"]>[string];

/**
 * A binding with the reach and the trust of miniflare's global `fetch`. That one passes each request and each chunk
 * through a second Worker, which emulates image resizing and makes a delivery half as costly again.
 */
export function directNetwork(): Binding {
  // On Windows, workerd cannot read the system's certificates.
  const trustedCertificates = getCACertificates(process.platform === "win32" ? "default" : "extra");
  return {
    type: "network",
    allow: ["public", "private", "240.0.0.0/4"],
    tlsOptions: { trustBrowserCas: true, trustedCertificates },
  };
}
