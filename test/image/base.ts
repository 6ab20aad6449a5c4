/** A stand-in for Node's slim Debian image, for a machine that can reach package mirrors but no image registry. */
import { cpSync, existsSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { NODE_PREFIX } from "../../scripts/tools.js";
import { buildah, step } from "./programs.ts";

const SUITE = "bookworm";
const BASE = "localhost/watchpost-base";

/** Makes the image from Debian's essential packages, apt and Node, and gives its name. Like the real one, it has no authorities. */
export async function makeBase(folder: string): Promise<string> {
  const container = await buildah("from", "scratch");
  const root = await buildah("mount", container);

  // The mirrors are reached as this machine's own apt reaches them.
  const aptSettings = join(folder, "apt.conf");
  const acquire = await step("apt-config", ["dump", "--no-empty", "Acquire"]);
  const forMirrors = acquire.split("\n").filter((line) => /^Acquire::(https?::|Check-)/i.test(line));
  writeFileSync(aptSettings, [...forMirrors, 'Acquire::Retries "3";', ""].join("\n"));
  const options = ["--mode=root", "--variant=apt", `--aptopt=${aptSettings}`, "--dpkgopt=force-unsafe-io"];
  // With no mounts, a failure leaves nothing of this machine's inside the folder that is then removed.
  await step("mmdebstrap", [...options, "--skip=chroot/mount", SUITE, root]);

  // Outside /usr/local, so that none of Node's libraries can make up for one that workerd lacks.
  cpSync(NODE_PREFIX, join(root, "opt/node"), { recursive: true, verbatimSymlinks: true });
  for (const name of ["node", "npm"]) symlinkSync(`/opt/node/bin/${name}`, join(root, "usr/local/bin", name));

  const path = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
  await buildah("config", `--env=${path}`, container);
  await buildah("commit", "--quiet", "--rm", container, BASE);
  return BASE;
}

/** Options for a build, with which its npm has this machine's registry, authorities and cache. None stays in the image. */
export async function npmMounts(folder: string): Promise<string[]> {
  const [registry, cafile, cache] = await Promise.all(
    ["registry", "cafile", "cache"].map((name) => step("npm", ["config", "get", name])),
  );
  const authorities = [cafile, process.env.NODE_EXTRA_CA_CERTS].find((file) => file && existsSync(file));
  const npmrc = join(folder, "npmrc");
  const lines = [`registry=${registry}`, "prefer-offline=true", "update-notifier=false"];
  writeFileSync(npmrc, [...lines, ...(authorities ? ["cafile=/run/npm-ca.crt"] : [])].join("\n"));
  return [
    `--volume=${npmrc}:/root/.npmrc:ro`,
    ...(authorities ? [`--volume=${authorities}:/run/npm-ca.crt:ro`] : []),
    ...(existsSync(cache) ? [`--volume=${cache}:/root/.npm`] : []),
  ];
}
