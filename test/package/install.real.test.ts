import { execFile } from "node:child_process";
import { existsSync, readdirSync, statSync } from "node:fs";
import { cp, readFile, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { unstable_readConfig } from "wrangler";
import { ROOT } from "../../scripts/tools.js";
import { commandFor } from "../cli/run.ts";
import { describeReal, startCluster } from "../support/real-cluster.ts";
import { startReceiver } from "../support/receiver.ts";
import { spawnServe, temporaryFolder } from "../support/worker.ts";

const INSTALL_MS = 600_000;
const INSTALL = ["install", "--prefer-offline", "--no-audit", "--no-fund"];
const VPC_SERVICE = "00000000-0000-4000-8000-000000000000";

// The banner is what makes wrangler look for a newer version of itself.
const env = { ...process.env, WRANGLER_SEND_METRICS: "false", WRANGLER_HIDE_BANNER: "true" };
const run = async (cwd: string, program: string, ...args: string[]) =>
  (await promisify(execFile)(program, args, { cwd, env })).stdout;
const tool = (name: string) => join(ROOT, "node_modules/.bin", name);
const binIn = (folder: string) => join(folder, "node_modules/.bin/watchpost");

/** A repository of the checkout's present files. Building there leaves the checkout's own dist/ alone. */
async function snapshot() {
  const folder = await temporaryFolder();
  const listed = await run(ROOT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  const files = listed.split("\0").filter((file) => file && existsSync(join(ROOT, file)));
  await Promise.all(files.map((file) => cp(join(ROOT, file), join(folder, file))));
  const git = (...args: string[]) =>
    run(folder, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", ...args);
  await git("init");
  await git("add", ".");
  await git("commit", "--no-gpg-sign", "--no-verify", "-m", "Snapshot");
  return folder;
}

async function installed(...sources: string[]) {
  const folder = await temporaryFolder();
  await writeFile(join(folder, "package.json"), "{}");
  await run(folder, "npm", ...INSTALL, ...sources);
  return folder;
}

async function expectEveryExport(folder: string) {
  const { exports } = JSON.parse(await readFile(join(ROOT, "package.json"), "utf8"));
  // The Worker imports cloudflare:workers, so it is wrangler that loads that one.
  const names = Object.keys(exports).filter((name) => !["./worker", "./package.json"].includes(name));
  const imports = names.map(
    (name) => `console.log(Object.keys(await import("watchpost${name.slice(1)}")).length > 0);`,
  );
  const output = await run(folder, process.execPath, "--input-type=module", "-e", imports.join(""));
  expect(output.match(/true/g)).toHaveLength(names.length);
}

async function expectDeployable(folder: string) {
  const outdir = await temporaryFolder();
  const output = await run(folder, tool("wrangler"), "deploy", "--dry-run", "--outdir", outdir);
  expect(output).toContain("env.CLUSTERS (ClusterObject)");
  const config = unstable_readConfig({ config: join(folder, "wrangler.toml") });
  expect(config.compatibility_flags).toEqual([
    "global_fetch_strictly_public",
    "no_nodejs_compat_v2",
    "no_nodejs_global_timers",
  ]);
  return config;
}

describeReal("the package", () => {
  let repository: string;
  let tarball: string;
  let folder: string;
  beforeAll(async () => {
    repository = await snapshot();
    await symlink(join(ROOT, "node_modules"), join(repository, "node_modules"));
    tarball = join(repository, (await run(repository, "npm", "pack", "--silent")).trim());
    folder = await installed(tarball);
  }, INSTALL_MS);

  it("goes from a kubeconfig to a delivered event", async () => {
    const [cluster, receiver] = await Promise.all([startCluster({ ownAuthority: true }), startReceiver()]);
    onTestFinished(() => cluster.close().then(receiver.close));
    const served = await spawnServe({
      command: [binIn(folder), "serve"],
      dataDir: join(folder, ".watchpost"),
      args: ["--kubeconfig", cluster.kubeconfig, "--name", "dev", "--allow-private-urls"],
      env: { WATCHPOST_TOKEN: undefined, WATCHPOST_ALLOW_PRIVATE_URLS: undefined },
    });
    onTestFinished(served.close);
    // With no token given, the command finds the one that serve made.
    const watchpost = commandFor({ url: served.url, token: "" }, [binIn(folder)]);
    const dev = { watches: { maps: { resource: "cm" } }, webhooks: { hook: { url: receiver.url, watches: ["maps"] } } };
    const applied = await watchpost(["apply", "-f", "-"], {
      cwd: folder,
      input: JSON.stringify({ clusters: { dev } }),
    });
    expect(applied.code, applied.stderr).toBe(0);
    receiver.secret = /whsec_\S+/.exec(applied.stdout)[0];

    await cluster.kubectl("create", "configmap", "greeting");
    await expect.poll(receiver.summary).toContain("added default/greeting");
    expect((await watchpost(["get", "maps"], { cwd: folder })).stdout).toContain("greeting");
    expect((await watchpost(["doctor"], { cwd: folder })).stdout).toContain("No problems.");
  });

  it("writes a project that deploys as the checkout does", async () => {
    await run(folder, binIn(folder), "init");
    expect(await readFile(join(folder, "watchpost-worker.js"), "utf8")).toContain('from "watchpost/worker"');
    const [own, checkout] = await Promise.all([expectDeployable(folder), expectDeployable(repository)]);
    for (const field of ["name", "compatibility_date", "durable_objects", "migrations", "triggers", "observability"]) {
      expect(own[field]).toEqual(checkout[field]);
    }
  });

  it("writes a project that stands alone, and keeps its settings on a second run", async () => {
    const elsewhere = join(await temporaryFolder(), "watcher");
    await run(folder, binIn(folder), "init", elsewhere, "--name", "eu", "--vpc-service", VPC_SERVICE);
    await run(folder, binIn(folder), "init", elsewhere);
    expect(await expectDeployable(elsewhere)).toMatchObject({
      name: "eu",
      vpc_services: [{ service_id: VPC_SERVICE }],
    });
  });

  it("does not write into another wrangler project", async () => {
    const other = await temporaryFolder();
    await writeFile(join(other, "wrangler.jsonc"), "{}");
    await expect(run(other, binIn(folder), "init")).rejects.toThrow("has a wrangler.jsonc of another project");
  });

  it("has exports that import, and needs no wrangler", async () => {
    await expectEveryExport(folder);
    expect(existsSync(join(folder, "node_modules/wrangler"))).toBe(false);
  });

  it("passes publint", async () => {
    expect(await run(folder, tool("publint"), "run", "--strict", tarball)).toContain("All good");
  });

  describe("of the informer alone", () => {
    let small: string;
    beforeAll(async () => {
      await run(repository, process.execPath, "scripts/build-informer.js");
      small = join(repository, (await run(repository, "npm", "pack", "--silent", "./dist-informer")).trim());
    });

    it("is one package of under 1 MB, with types", async () => {
      const alone = await installed(small);
      expect(readdirSync(join(alone, "node_modules")).filter((name) => name[0] !== ".")).toEqual(["@watchpost"]);
      const paths = readdirSync(join(alone, "node_modules"), { recursive: true });
      const sizes = paths.map((path) => statSync(join(alone, "node_modules", path))).filter((each) => each.isFile());
      expect(sizes.reduce((sum, { size }) => sum + size, 0)).toBeLessThan(1_000_000);
      await writeFile(
        join(alone, "main.mts"),
        `import { createInformer } from "@watchpost/informer";
        import { fileCheckpoint } from "@watchpost/informer/node/checkpoint";
        const pods = createInformer({ connection: { server: "https://a" }, resource: "pods", checkpoint: fileCheckpoint("a") });
        console.log(pods.status.phase satisfies string);`,
      );
      expect(await run(alone, tool("tsc"), "--noEmit", "--strict", "--module", "nodenext", "main.mts")).toBe("");
      expect(await run(alone, process.execPath, "main.mts")).toBe("stopped\n");
      expect(await run(alone, tool("publint"), "run", "--strict", small)).toContain("All good");
    });

    it.each(["1.0.0", "2"])(
      "lists, watches and writes back beside client-node %s",
      { timeout: INSTALL_MS },
      async (version) => {
        const [beside, cluster] = await Promise.all([
          installed(small, `@kubernetes/client-node@${version}`),
          startCluster({ ownAuthority: true }),
        ]);
        onTestFinished(cluster.close);
        await cp(join(ROOT, "test/package/beside-client-node.js"), join(beside, "main.mjs"));
        expect(JSON.parse(await run(beside, process.execPath, "main.mjs", cluster.kubeconfig))).toEqual([
          { from: [{ podSelector: {} }] },
        ]);
      },
    );
  });

  it("installs from a git URL", { timeout: INSTALL_MS }, async () => {
    const fromGit = await installed(`git+file://${repository}`);
    await expectEveryExport(fromGit);
    expect(await run(fromGit, binIn(fromGit), "--help")).toContain("Usage: watchpost");
    expect(existsSync(join(fromGit, "node_modules/watchpost/dist/worker.js"))).toBe(true);
  });
});
