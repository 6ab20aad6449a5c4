import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, it } from "vitest";
import { createInterner } from "../../src/informer/intern.ts";
import { pod } from "../support/objects.ts";
import { setStage } from "./stage.ts";

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

function bytesInUse() {
  collectGarbage();
  return process.memoryUsage().heapUsed;
}

// Equal strings cannot be told apart, except by the room that they take.
const LONG = "x".repeat(100_000);
const PODS = 200;

it.for([
  ["an owner's name", { ownerReferences: [{ name: LONG }] }],
  ["an owner's UID", { ownerReferences: [{ uid: LONG }] }],
  ["a manager", { managedFields: [{ manager: LONG }] }],
] as const)("keeps %s once, however many objects have it", async ([, metadata]) => {
  const { server, running } = setStage();
  for (let n = 0; n < PODS; n++) server.create(pod(`web-${n}`, { metadata }));
  const before = bytesInUse();
  const { informer } = await running();
  expect(bytesInUse() - before).toBeLessThan((PODS * LONG.length) / 2);
  expect(informer.list()).toMatchObject(Array(PODS).fill({ metadata }));
});

it("changes no value, whatever form the owners and managers have", () => {
  const intern = createInterner();
  const odd = [undefined, null, "text", {}, [], [null, 1, "text", {}, { name: 1, uid: null, manager: [] }]];
  const many = Array.from({ length: 5000 }, (_, i) => [{ name: `n${i % 7}`, uid: `u${i}`, manager: `m${i % 3}` }]);
  for (const value of [...odd, ...many]) {
    const object = { metadata: { name: "a", ownerReferences: value, managedFields: value } };
    const copy = structuredClone(object);
    intern(object);
    expect(object).toStrictEqual(copy);
  }
});
