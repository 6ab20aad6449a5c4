import { expect, it } from "vitest";
import { expectWholeDemo, startDemo } from "./demo.ts";

it("runs the demo on the simulator where no API server is installed, and says so", { timeout: 180_000 }, async () => {
  const demo = await startDemo([process.execPath, "scripts/demo/main.ts"], { KUBERNETES_VERSION: "0.0.0" });
  await expectWholeDemo(demo);
  expect(demo.output()).toMatch(/simulated API server.\nA real one needs kube-apiserver.*micromamba/);
  expect(await demo.interruptAndExpectNothingLeft()).toBeGreaterThanOrEqual(3);
});
