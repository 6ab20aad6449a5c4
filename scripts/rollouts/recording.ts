/** A recording is NDJSON: each line of four watches as it was sent, with the resource's name put first. */
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import type { ReadableStream } from "node:stream/web";
import type { Cluster } from "../cluster/index.ts";

export const COLLECTIONS = {
  pods: "/api/v1/pods",
  deployments: "/apis/apps/v1/deployments",
  replicasets: "/apis/apps/v1/replicasets",
  events: "/api/v1/events",
};

/** The control plane reports on itself in these, from before the recording begins. */
const QUERY = "watch=true&resourceVersion=0&fieldSelector=metadata.namespace!=default,metadata.namespace!=kube-system";

/** Opens the watches, and gives the list to which their lines are added. A watch that ends is an error. */
export async function startRecording({ connection }: Cluster, onError: (error: unknown) => void) {
  const lines: string[] = [];
  for (const [resource, path] of Object.entries(COLLECTIONS)) {
    const headers = { authorization: `Bearer ${connection.token}` };
    const response = await connection.fetch(`${connection.server}${path}?${QUERY}`, { headers });
    if (!response.ok) throw new Error(`cannot watch ${resource}: ${await response.text()}`);
    createInterface(Readable.fromWeb(response.body as ReadableStream))
      .on("line", (line) => lines.push(`{"resource":"${resource}",${line.slice(1)}`))
      .on("error", onError)
      .on("close", () => onError(new Error(`the watch of ${resource} ended early`)));
  }
  return lines;
}
