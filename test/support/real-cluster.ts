import { describe } from "vitest";
import { missingClusterPrograms } from "../../scripts/tools.js";

export { type Cluster, startCluster } from "../../scripts/cluster/index.ts";
export { KUBERNETES_VERSION } from "../../scripts/tools.js";

/** `describe`, skipped where no real cluster can start. The global set-up says why, or fails the run in CI. */
export const describeReal = describe.skipIf(missingClusterPrograms().length > 0);
