/** Versions lie this far apart, which leaves room for the writes to other resources that bookmarks report. */
const STEP = 1000;
const FIRST = 1_000_000_000;
/** A prime, so that consecutive events fall on pods far apart. */
const STRIDE = 7919;

export const versionOfEvent = (event: number) => FIRST + event * STEP;
/** The last event at or before a version. Events count from 1. */
export const eventAt = (version: number) => Math.max(0, Math.floor((version - FIRST) / STEP));

/** A cluster's whole history, by arithmetic: each pod is updated in turn, in a scattered order. */
export class Timeline {
  readonly pods: number;
  readonly #order: Uint32Array;
  readonly #turn: Uint32Array;
  #drift = 0;
  events = 0;

  constructor(pods: number) {
    const stride = pods % STRIDE === 0 ? 1 : STRIDE;
    this.pods = pods;
    this.#order = Uint32Array.from({ length: pods }, (_, turn) => (turn * stride) % pods);
    this.#turn = new Uint32Array(pods);
    for (const [turn, index] of this.#order.entries()) this.#turn[index] = turn;
  }

  get version() {
    return versionOfEvent(this.events) + this.#drift;
  }

  advance(events: number) {
    this.events += events;
    this.#drift = 0;
  }

  /** Something other than a pod was written. */
  drift() {
    this.#drift = Math.min(this.#drift + 1, STEP - 1);
  }

  podOf(event: number) {
    return this.#order[(event - 1) % this.pods];
  }

  versionOfPod(index: number, events = this.events) {
    const first = this.#turn[index] + 1;
    return versionOfEvent(events < first ? 0 : events - ((events - first) % this.pods));
  }
}
