import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestProject } from "vitest/node";
import { sharedAuthority } from "../../scripts/cluster/certificates.ts";
import { KUBERNETES_VERSION, missingClusterPrograms } from "../../scripts/tools.js";

export async function setup(project: TestProject) {
  // One folder for the run, so that what a failed or interrupted test leaves behind goes with it.
  const scratch = mkdtempSync(join(tmpdir(), "watchpost-"));
  process.env.TMPDIR = scratch;
  process.once("exit", () => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 }));
  // Under npm, Ctrl-C arrives more than once. vitest handles only the first, and a second would skip the clean-up.
  process.on("SIGINT", () => process.exit(130));

  // Both fill as tests ask, so a run pays only for what it uses, and for that only once.
  const bundles = join(scratch, "bundles");
  process.env.TEST_BUNDLES = bundles;
  project.onTestsRerun(() => rmSync(bundles, { recursive: true, force: true }));
  process.env.NODE_COMPILE_CACHE = join(scratch, "compiled");

  const missing = missingClusterPrograms();
  if (missing.length === 0) {
    // Test processes start after this, so their fetch and their workerd trust each throwaway cluster.
    // What the machine already trusts stays, since npm may need it to reach its registry.
    const files = [process.env.NODE_EXTRA_CA_CERTS ?? "", (await sharedAuthority()).certFile].filter(existsSync);
    process.env.NODE_EXTRA_CA_CERTS = join(scratch, "trusted.pem");
    writeFileSync(process.env.NODE_EXTRA_CA_CERTS, files.map((file) => readFileSync(file, "utf8")).join("\n"));
    return;
  }
  const cause = `Kubernetes ${KUBERNETES_VERSION} is not installed (missing: ${missing.join(", ")}).`;
  const remedy = 'With micromamba on PATH, "npm test" installs it.';
  if (process.env.WATCHPOST_REQUIRE_CLUSTER === "1") throw new Error(`${cause} ${remedy}`);
  console.warn(`The real-cluster tests are skipped: ${cause} ${remedy}`);
}
