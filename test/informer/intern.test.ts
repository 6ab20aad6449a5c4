import { expect, it } from "vitest";
import { createInterner } from "../../src/informer/intern.ts";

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
