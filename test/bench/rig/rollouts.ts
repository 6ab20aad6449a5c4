import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { ensureCluster } from "../../../scripts/launcher/install.js";
import { DEPLOYMENTS, recordRollouts } from "../../../scripts/rollouts/index.ts";
import { KUBERNETES_VERSION, TOOLS } from "../../../scripts/tools.js";
import type { KubeObject } from "../../../src/index.ts";

export interface Recorded {
  resource: string;
  type: "ADDED" | "MODIFIED" | "DELETED";
  object: KubeObject;
  /** As the API server sent it. */
  line: string;
}

const FILE = join(TOOLS, `rollouts-${KUBERNETES_VERSION}-${DEPLOYMENTS}.ndjson`);

/** The events of real rollouts, which are recorded on first use. */
export async function recordedRollouts(): Promise<Recorded[]> {
  if (!existsSync(FILE)) {
    console.error(`  Recording rollouts into ${FILE}, which takes a few minutes...`);
    ensureCluster();
    await recordRollouts(FILE);
  }
  const lines = (await readFile(FILE, "utf8")).trimEnd().split("\n");
  return lines.map((text) => ({ ...JSON.parse(text), line: `{${text.slice(text.indexOf(",") + 1)}\n` }));
}
