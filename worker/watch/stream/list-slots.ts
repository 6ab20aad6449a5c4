import type { Source } from "../../../src/kube/source.ts";
import { Gate } from "../../base/gate.ts";
import type { Platform } from "../../base/platform.ts";

type Slot = { watch: number };

const AT_ONCE = 4;
/** A list that gets no data holds no memory, so it keeps no other watch waiting. */
const SILENT_MS = 1000;

/**
 * Lets only a few streams list at once, since each holds a group of objects in memory: four of a watch, and four in the
 * isolate. Up to four more places there are for watches that have none.
 */
export class ListSlots {
  readonly #platform: Platform;
  readonly #underWay = new Set<Slot>();
  readonly #gate: Gate<Slot>;

  constructor(platform: Platform) {
    this.#platform = platform;
    this.#gate = new Gate(platform.clock, (waiting) => this.#admit(waiting));
  }

  /** The source, with a `list` that waits for its slot. */
  limit(watch: number, source: Source): Source {
    const { clock, isolate } = this.#platform;
    const list: Source["list"] = async (at, sink, signal) => {
      const slot = { watch };
      const pause = (): Promise<void> | undefined => {
        isolate.lists.set(slot, clock.now());
        return sink.pause();
      };
      await this.#gate.wait(slot, signal);
      return source.list(at, { ...sink, pause }, signal).finally(() => {
        this.#underWay.delete(slot);
        isolate.lists.delete(slot);
        this.#gate.check();
      });
    };
    return { ...source, list };
  }

  #admit(waiting: Slot[]): Slot | undefined {
    const { lists } = this.#platform.isolate;
    const now = this.#platform.clock.now();
    for (const [slot, heardAt] of lists) if (now - heardAt > SILENT_MS) lists.delete(slot);
    const byWatch = Map.groupBy(this.#underWay, ({ watch }) => watch);
    const slot = waiting.find(({ watch }) => {
      const own = byWatch.get(watch)?.length ?? 0;
      return own < AT_ONCE && lists.size < (own > 0 ? AT_ONCE : 2 * AT_ONCE);
    });
    if (!slot) return undefined;
    this.#underWay.add(slot);
    lists.set(slot, now);
    return slot;
  }
}
