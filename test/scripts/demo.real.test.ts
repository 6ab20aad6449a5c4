import { expect, it } from "vitest";
import { describeReal } from "../support/real-cluster.ts";
import { expectWholeDemo, startDemo } from "./demo.ts";

describeReal("npm start", () => {
  it("shows missed events on a real cluster, suggests commands that work, and leaves nothing behind", async () => {
    const demo = await startDemo(["npm", "start"]);
    const results = await expectWholeDemo(demo);
    expect(demo.output()).not.toContain("simulated");
    expect(results["Point kubectl at the cache"]).toMatch(/^NAME +DATA +AGE\nfarewell .*\ngreeting .*\n$/);
    expect(await demo.interruptAndExpectNothingLeft()).toBeGreaterThanOrEqual(7);
  });

  it("leaves nothing behind when it is interrupted while the cluster starts", async () => {
    const demo = await startDemo(["npm", "start"]);
    await demo.untilPrinted("Starting a throwaway");
    await expect.poll(demo.processCount).toBeGreaterThanOrEqual(8);
    await demo.interruptAndExpectNothingLeft();
    expect(demo.output()).not.toContain("Dashboard");
  });
});
