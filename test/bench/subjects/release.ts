import { execFileSync } from "node:child_process";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { ROOT } from "../../../scripts/tools.js";

export const RELEASES = { "format 1": "835598a", "format 2": "2fd381e" };

/** The Worker of a release, whose commit must be in the clone. */
export async function releasedWorker(commit: string): Promise<string> {
  // Within the checkout, so that it finds all packages but the one that has gone since.
  const folder = join(ROOT, ".wrangler", commit);
  await mkdir(folder, { recursive: true });
  const input = execFileSync("git", ["archive", commit, "src", "worker", "scripts", "tsconfig.json"], {
    cwd: ROOT,
    maxBuffer: 2 ** 28,
  });
  execFileSync("tar", ["-x"], { cwd: folder, input });
  await writeFile(join(folder, "package.json"), JSON.stringify({ type: "module", dependencies: { pako: "^3.0.3" } }));
  execFileSync("npm", ["install", "--no-audit", "--no-fund"], { cwd: folder, stdio: "ignore" });
  const released = await import(join(folder, "scripts/bundle-worker.js"));
  const script = await released.bundleWorker().finally(() => rm(folder, { recursive: true }));
  // Today's bindings name this class, which a release never calls.
  return `${script}\nclass Unused {}\nexport { Unused as RelayObject };`;
}
