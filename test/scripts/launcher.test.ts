import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, it } from "vitest";
import { isCurrentNode } from "../../scripts/launcher/install.js";
import { identify, isRunning } from "../../src/serve/process-identity.ts";

const RUN = new URL("../../scripts/launcher/run.js", import.meta.url);
const TASK = 'process.on("SIGTERM", () => process.exit(7)); console.log(`%s`, process.pid); setInterval(() => {}, 1e6)';

async function launchTask() {
  const code = `import { run } from "${RUN}"; process.exitCode = await run(process.execPath, ["-e", process.argv[1]])`;
  const launcher = spawn(process.execPath, ["--input-type=module", "-e", code, TASK]);
  const [pid] = await once(launcher.stdout, "data");
  return { launcher, task: identify(Number(pid)) };
}

it("knows which versions of Node will do", () => {
  const versions = ["20.20.2", "22.18.0", "22.19.0", "23.11.0", "24.0.0", "26.1.0"];
  expect(versions.filter(isCurrentNode)).toEqual(["22.19.0", "24.0.0", "26.1.0"]);
});

it("passes a signal to the task, and the task's exit code back", async () => {
  const { launcher } = await launchTask();
  launcher.kill("SIGTERM");
  expect(await once(launcher, "exit")).toEqual([7, null]);
});

it("takes the task with it on kill -9", async () => {
  const { launcher, task } = await launchTask();
  expect(isRunning(task)).toBe(true);
  launcher.kill("SIGKILL");
  await expect.poll(() => isRunning(task)).toBe(false);
});
