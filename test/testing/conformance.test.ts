import { describe, it } from "vitest";
import { FakeClock, SimulatedApiServer, seededRandom } from "../../src/testing/index.ts";
import { conformance, streamingLists } from "./conformance.ts";

describe.each([
  ["whole chunks", undefined],
  ["random chunks", { max: 7 }],
])("the simulated server, with %s", (_name, chunkSize) => {
  const clock = new FakeClock();
  const server = new SimulatedApiServer({ clock, random: seededRandom(1), token: "secret", chunkSize });
  server.install({ kind: "Widget" });
  conformance(() => ({
    connection: server.connection,
    passTime: (ms) => clock.advance(ms),
    expireHistory: () => server.compact(),
  }));
});

it.each(Object.keys(streamingLists))("simulates the streaming list mode %s", (streamingList) =>
  streamingLists[streamingList](new SimulatedApiServer({ streamingList }).connection),
);
