import { fetchPrinterColumns, type PrinterColumn } from "../../../src/display/columns/index.ts";
import type { KubeClient } from "../../../src/kube/client.ts";
import type { Clock } from "../../../src/kube/clock.ts";
import type { Resource } from "../../../src/kube/types.ts";

const EVERY_MS = 3_600_000;

/** Returns a function that reads a custom resource's printer columns, at most once an hour. A failure leaves the old. */
export function printerColumnsReader(
  client: KubeClient,
  clock: Clock,
  signal: AbortSignal,
  save: (columns: PrinterColumn[]) => void,
): (resource: Resource | undefined) => Promise<void> {
  let dueAt = 0;
  return async (resource) => {
    if (!resource || clock.now() < dueAt) return;
    dueAt = clock.now() + EVERY_MS;
    await fetchPrinterColumns(client, resource, signal)
      .then((columns) => columns && !signal.aborted && save(columns))
      .catch(() => {});
  };
}
