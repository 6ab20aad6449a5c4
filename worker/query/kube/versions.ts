/**
 * Turns positions into resourceVersions and back. Where it can, a version is the cluster's own. Where that would be
 * ambiguous, as during a relist or after a restore, it is a zero, the sequence and the watch's id, which no cluster gives.
 */
import { compareVersions } from "../../../src/kube/versions.ts";
import { Refusal } from "../../base/refusal.ts";
import { formatSequence } from "../../log/index.ts";
import type { QueryContext, WatchInfo } from "../context.ts";
import { walk } from "../walk.ts";

const OWN = /^0(\d{16})(\d+)$/;

export function tooOld(version: string): Refusal {
  return new Refusal("expired", `too old resource version: ${version}. List again.`);
}

/** The versions of one stream: the part of a watch that has a namespace. */
export class Versions {
  readonly #context: QueryContext;
  readonly #watch: WatchInfo;
  readonly #namespace: string;

  constructor(context: QueryContext, watch: WatchInfo, namespace: string) {
    this.#context = context;
    this.#watch = watch;
    this.#namespace = namespace;
  }

  /** The version that stands for a position. */
  at(position: number): string {
    const { from, least, latest = "" } = this.#watch.runOf(this.#namespace);
    const isSure = position === this.#context.log.head && from !== undefined && isOrdered(latest, least);
    return isSure ? latest : `0${formatSequence(position)}${this.#watch.record.id}`;
  }

  /** Refuses a version that the cache has not reached. */
  requireReached(version: string): void {
    const { latest } = this.#watch.runOf(this.#namespace);
    const isAhead = Number(OWN.exec(version)?.[1]) > this.#context.log.head || compareVersions(version, latest) > 0;
    if (isAhead) throw new Refusal("ahead", `Too large resource version: ${version}, current: ${latest}`);
  }

  async positionOf(version: string): Promise<number> {
    const { log } = this.#context;
    const { id } = this.#watch.record;
    const [, own, watch] = OWN.exec(version)?.map(Number) ?? [];
    const oldest = Math.max(log.horizon, this.#watch.coverage.eras.at(-1)?.seq ?? 0);
    if (own && watch === id && own >= oldest && log.hasPassed(own)) return own;
    const { from, least, latest, changed } = this.#watch.runOf(this.#namespace);
    if (from === undefined || !isOrdered(version, least) || !isOrdered(latest, version)) throw tooOld(version);
    if (isOrdered(version, changed)) return log.head;

    let position = from;
    // A stream is one namespace of its watch, or all of them.
    const namespace = this.#watch.record.settings.namespaces && this.#namespace;
    const way = { from: log.head + 1, floor: Math.max(from, log.horizon), wanted: { watches: [id], namespace } };
    await walk(this.#context, { ...way, check() {} }, (row) => {
      if (row.type !== "sync" && isOrdered(version, row.version)) position = row.seq;
      return position > from;
    });
    if (position < log.horizon) throw tooOld(version);
    return position;
  }
}

/** Whether `a` is known to be `b` or later. Versions that are not numbers are in no order. */
function isOrdered(a: string | undefined, b: string | undefined): boolean {
  return /^[1-9]\d*$/.test(a ?? "") && compareVersions(a, b) >= 0;
}
