import { bundleWorker } from "../../../scripts/bundle-worker.js";
import { now } from "../timing.ts";
import { deploy } from "./worker.ts";

export interface Rows {
  written: number;
  read: number;
}

export interface Reading extends Rows {
  heartbeats: number;
  at: number;
}

/** Starts the Worker inside the wrapper that counts rows and heartbeats. */
export async function deployMetered() {
  const deployment = await deploy({ script: await bundleWorker("test/bench/subjects/metered-worker.js") });
  const meter = async (): Promise<Reading> => {
    const { rowsWritten, rowsRead, heartbeats } = await deployment.call("GET", "/meter");
    return { written: rowsWritten, read: rowsRead, heartbeats, at: now() };
  };
  return { ...deployment, meter };
}
