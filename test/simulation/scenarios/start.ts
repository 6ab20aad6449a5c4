import { expect, onTestFinished } from "vitest";
import { World } from "../world.ts";

export const [MINUTE, HOUR] = [60_000, 3_600_000];

/** A calm world with one watch and one webhook, for a test that makes its own trouble. */
export async function start(webhook: object = {}, keys = 3) {
  const world = new World(1, {
    ...{ scope: {}, pageSize: 500, relistSeconds: 30 * 86_400, subrequestLimit: Number.POSITIVE_INFINITY, server: {} },
    history: { historySeconds: 86_400, historyBytes: 2 ** 29 },
    webhooks: [{ existing: true, ...webhook }],
  });
  onTestFinished(() => {
    world.machine.cluster.stop();
    expect([...world.violations, ...world.machine.errors]).toEqual([]);
  });
  for (let i = 0; i < keys; i++) world.truth.write(`a/k${i}`);
  await world.register();
  await world.clock.advance(MINUTE);
  const { machine, receivers } = world;
  return {
    ...{ world, ...world, receiver: receivers[0] },
    watch: () => machine.cluster.watches.get("w").status,
    webhook: () => machine.cluster.webhooks.get("h0").status,
  };
}
