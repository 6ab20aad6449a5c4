/** Stands in for a kubelet: it runs a pod's own command, with its variables and mounts, in a sandbox whose root is read-only. */
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { findChartProgram, ROOT } from "../../scripts/tools.js";
import type { Cluster } from "../support/real-cluster.ts";
import { spawnServe } from "../support/worker.ts";

const BWRAP = findChartProgram("bwrap");
const ISOLATED = ["--unshare-user", "--unshare-pid", "--die-with-parent"];
const SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";
const [, IMAGE_USER] = /^USER (\d+)/m.exec(readFileSync(join(ROOT, "Dockerfile"), "utf8"));

export const canSandbox =
  Boolean(BWRAP) && spawnSync(BWRAP, [...ISOLATED, "--ro-bind", "/", "/", "--proc", "/proc", "true"]).status === 0;

/** As the kubelet writes a volume: the files in a new folder, and then one symlink swapped. */
function project(folder: string, files: Record<string, string>) {
  const data = mkdtempSync(join(folder, "..version-"));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(data, name), text);
  symlinkSync(basename(data), join(folder, "..next"));
  renameSync(join(folder, "..next"), join(folder, "..data"));
  for (const name of Object.keys(files))
    if (!existsSync(join(folder, name))) symlinkSync(`..data/${name}`, join(folder, name));
}

export function podOf(cluster: Cluster, namespace: string, spec) {
  const home = mkdtempSync(join(tmpdir(), "pod-"));
  const folderOf = (volume: string) => mkdirSync(join(home, volume), { recursive: true }) ?? join(home, volume);
  const get = (plural: string, name: string) =>
    cluster.request("GET", `/api/v1/namespaces/${namespace}/${plural}/${name}`);
  const secret = async (name: string) =>
    Object.entries((await get("secrets", name)).data).map(([key, value]) => [key, atob(value)]);
  const [container] = spec.containers;

  /** Brings the ConfigMaps and the token up to date. */
  async function sync() {
    for (const { name, configMap } of spec.volumes)
      if (configMap) project(folderOf(name), (await get("configmaps", configMap.name)).data);
    const token = await cluster.kubectl("-n", namespace, "create", "token", spec.serviceAccountName);
    project(folderOf("account"), { token, "ca.crt": readFileSync(cluster.caFile, "utf8") });
  }

  async function start() {
    await sync();
    const { hostname, port } = new URL(cluster.server);
    const env = { KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port, PATH: "/opt/bin:/usr/bin:/bin" };
    for (const { secretRef } of container.envFrom) Object.assign(env, Object.fromEntries(await secret(secretRef.name)));
    for (const { name, value, valueFrom: { secretKeyRef: from } = {} } of container.env) {
      env[name] = from ? Object.fromEntries(await secret(from.name))[from.key] : value;
    }
    const [, ...args] = container.args;
    // The image has the built package. This is the checkout, whose `serve` is a script of its own.
    writeFileSync(
      join(folderOf("bin"), "watchpost"),
      `#!/bin/sh\nshift\nexec "${process.execPath}" "${ROOT}scripts/serve.ts" "$@"\n`,
      { mode: 0o755 },
    );
    const mounts = [
      ...container.volumeMounts,
      { name: "account", mountPath: SERVICE_ACCOUNT, readOnly: true },
      { name: "bin", mountPath: "/opt/bin" },
    ];
    const image = [
      "/usr",
      "/bin",
      "/lib",
      "/lib64",
      "/etc/ssl",
      "/etc/hosts",
      ROOT,
      dirname(dirname(process.execPath)),
    ];
    const user = String(spec.securityContext.runAsUser ?? IMAGE_USER);
    const sandbox = [
      ...[...ISOLATED, "--as-pid-1", "--uid", user, "--proc", "/proc", "--dev", "/dev"],
      ...mounts.flatMap(({ name, mountPath, readOnly }) => [
        readOnly ? "--ro-bind" : "--bind",
        folderOf(name),
        mountPath,
      ]),
      ...image.flatMap((path) => ["--ro-bind-try", path, path]),
      ...[
        "--remount-ro",
        "/",
        "--chdir",
        "/",
        "--clearenv",
        ...Object.entries(env).flatMap((pair) => ["--setenv", ...pair]),
      ],
    ];
    // The sandbox shares this machine's network, so it gets a free port on loopback.
    const command = [BWRAP, ...sandbox, ...container.command, container.args[0], ...args, "--host=127.0.0.1"];
    const served = await spawnServe({
      command,
      dataDir: args.find((arg) => arg.startsWith("--data-dir=")).split("=")[1],
    });
    const { pid } = served.child;
    return { ...served, pid: Number(readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8")) };
  }
  return { sync, start, folderOf };
}
