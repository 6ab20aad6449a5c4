// Where the project's own tools live. This is plain JavaScript because the launcher, on Node 20, imports it.
import { accessSync, constants } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("..", import.meta.url));
export const TOOLS = join(ROOT, ".tools");
export const KUBERNETES_VERSION = process.env.KUBERNETES_VERSION || "1.34.3";
export const NODE_PREFIX = join(TOOLS, "node");
export const CHART_PREFIX = join(TOOLS, "chart");
export const KUBERNETES_PREFIX = join(TOOLS, `k8s-${KUBERNETES_VERSION}`);

/**
 * The path of a program, looked for in `first` and then on PATH.
 * @param {string} name
 * @param {string[]} first
 * @returns {string | undefined}
 */
export function findProgram(name, first = []) {
  const folders = [...first, ...(process.env.PATH ?? "").split(delimiter).filter(Boolean)];
  return folders.map((folder) => join(folder, name)).find(isExecutable);
}

/**
 * The path of one of the cluster's programs.
 * @param {string} name
 * @returns {string | undefined}
 */
export function findClusterProgram(name) {
  const own = join(KUBERNETES_PREFIX, "bin", name);
  if (isExecutable(own)) return own;
  // A server from PATH could be any version, so it cannot stand in for one that was asked for.
  return name.startsWith("kube-") && process.env.KUBERNETES_VERSION ? undefined : findProgram(name);
}

/**
 * The path of helm, bwrap or promtool, with which the chart is tested.
 * @param {string} name
 */
export function findChartProgram(name) {
  return findProgram(name, [join(CHART_PREFIX, "bin"), join(TOOLS, "prometheus/usr/bin")]);
}

/** The programs that a real cluster needs and this machine lacks. */
export function missingClusterPrograms() {
  return ["kube-apiserver", "etcd", "etcdctl", "kubectl", "openssl"].filter((name) => !findClusterProgram(name));
}

/** @param {string} file */
export function isExecutable(file) {
  try {
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
