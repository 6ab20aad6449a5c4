import { mkdir, writeFile } from "node:fs/promises";
import type { Profiler } from "node:inspector";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Sends one command of the DevTools protocol. */
export type Inspect = (method: string, params?: object) => Promise<unknown>;

const FOLDER = join(tmpdir(), "watchpost-profiles");
const SHOWN = 20;

/** Profiles `work`, writes `name`.cpuprofile and prints where the time went. */
export async function profile<T>(name: string, inspect: Inspect, work: () => Promise<T>) {
  await inspect("Profiler.enable");
  await inspect("Profiler.setSamplingInterval", { interval: 500 });
  await inspect("Profiler.start");
  const result = await work();
  const { profile } = (await inspect("Profiler.stop")) as Profiler.StopReturnType;
  const file = join(FOLDER, `${name}.cpuprofile`);
  await mkdir(FOLDER, { recursive: true });
  await writeFile(file, JSON.stringify(profile));
  console.error(`\n${file}\n${topSelfTimes(profile).join("\n")}\n`);
  return result;
}

function topSelfTimes({ nodes, samples = [] }: Profiler.Profile) {
  const names = new Map<number, string>();
  const callers = new Map<number, string>();
  for (const { id, callFrame, children = [] } of nodes) {
    const { functionName, url, lineNumber } = callFrame;
    const name = functionName || "(anonymous)";
    for (const child of children) callers.set(child, name);
    const from = name.startsWith("(") ? "" : `, from ${callers.get(id)}`;
    names.set(id, url ? `${name} ${url.split("/").at(-1)}:${lineNumber + 1}` : name + from);
  }
  // Samples are counted and not timed, because workerd takes none while it is outside JavaScript.
  return [...Map.groupBy(samples, (id) => names.get(id))]
    .sort(([, a], [, b]) => b.length - a.length)
    .slice(0, SHOWN)
    .map(
      ([name, { length }]) =>
        `${((100 * length) / samples.length).toFixed(1).padStart(6)}% ${String(length).padStart(6)}  ${name}`,
    );
}
