import * as fc from "fast-check";

export const SEEDED = { seed: 20260101, numRuns: 500 };
export const encode = (text) => new TextEncoder().encode(text);
export const decode = (bytes) => new TextDecoder().decode(bytes);

export const chunkSizes = fc.array(fc.integer({ min: 0, max: 40 }), { maxLength: 8 }).map((sizes) => [...sizes, 1]);

const text = fc.string({ unit: fc.constantFrom(...'"\\,:[]{}\n aé漢🙂', '"items":[') });
/** JSON whose strings are full of what a splitter looks for. */
export const awkwardJson = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(text, fc.integer(), fc.constant(null)),
    fc.array(tie("value"), { maxLength: 3 }),
    fc.dictionary(fc.oneof(text, fc.constant("items")), tie("value"), { maxKeys: 3 }),
  ),
})).value;

/** Pushes the bytes through one buffer that is overwritten after each chunk, as a reader may do. */
export function feed(splitter, bytes, sizes) {
  const buffer = new Uint8Array(Math.max(...sizes));
  for (let at = 0, turn = 0; at < bytes.length; turn++) {
    const chunk = bytes.subarray(at, at + sizes[turn % sizes.length]);
    buffer.set(chunk);
    splitter.push(buffer.subarray(0, chunk.length));
    buffer.fill(0);
    at += chunk.length;
  }
}

export const edits = fc.array(
  fc.record({
    at: fc.nat(),
    remove: fc.nat(2),
    insert: fc.array(fc.constantFrom(...encode('"\\,:[]{}\n 1'), 0xff, 0xc3), { maxLength: 2 }),
  }),
  { minLength: 1, maxLength: 3 },
);

export function mutate(bytes, changes) {
  const result = [...bytes];
  for (const { at, remove, insert } of changes) result.splice(at % (result.length + 1), remove, ...insert);
  return new Uint8Array(result);
}
