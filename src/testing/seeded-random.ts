/**
 * A stand-in for `Math.random` that gives the same sequence for the same 32-bit seed.
 *
 * @example
 * const server = new SimulatedApiServer({ random: seededRandom(7), chunkSize: { max: 16 } });
 */
export function seededRandom(seed: number): () => number {
  // The seed is scrambled first, so that neighbouring seeds give unrelated sequences.
  let state = scramble(seed);
  return () => {
    state = (state + 0x9e3779b9) | 0;
    return scramble(state) / 2 ** 32;
  };
}

function scramble(input: number): number {
  let bits = Math.imul(input ^ (input >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return (bits ^ (bits >>> 16)) >>> 0;
}
