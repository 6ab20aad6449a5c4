import { z } from "zod";
import { equal } from "../../../src/kube/json.ts";
import { Stored } from "../../db/index.ts";
import type { Context } from "../../log/index.ts";

const bookmark = z.object({
  /** That of the stream's own record, which it goes on from. */
  stamp: z.number(),
  resourceVersion: z.string().optional(),
  latest: z.string().optional(),
  changed: z.string().optional(),
  contactAt: z.number().optional(),
});

const ofWatch = z.object({ contactAt: z.number().optional(), streams: z.record(z.string(), bookmark).default({}) });

const schema = z.object({
  /** The log's head when this was saved. */
  savedAt: z.number(),
  watches: z.record(z.string(), ofWatch),
});

export type Bookmark = z.output<typeof bookmark>;
export type WatchBookmarks = z.output<typeof ofWatch>;

/** About as often as a server sends them. A crash sets the last contact back by this and a heartbeat at most. */
const SAVE_MS = 60_000;

/** How far each stream has come, and when each watch was last in contact. All share one row, so an idle stream costs no write. */
export class Bookmarks {
  readonly #context: Context;
  readonly #stored: Stored<z.output<typeof schema>>;
  readonly #current: () => Record<number, WatchBookmarks>;
  #savedAt = -Infinity;

  /** `current` gives what is to be saved, by watch. */
  constructor(context: Context, current: () => Record<number, WatchBookmarks>) {
    this.#context = context;
    this.#current = current;
    this.#stored = new Stored(context.db, { kind: "bookmarks", schema, blank: () => ({ savedAt: 0, watches: {} }) });
  }

  contactAt(watch: number): number | undefined {
    return this.#of(watch)?.contactAt;
  }

  /** One from before the stream's record was last saved says nothing. */
  find(watch: number, namespace: string, stamp: number): (Bookmark & { savedAt: number }) | undefined {
    const found = this.#of(watch)?.streams[namespace];
    return found?.stamp === stamp ? { ...found, savedAt: this.#stored.value.savedAt } : undefined;
  }

  saveIfDue(): void {
    if (this.#context.platform.clock.now() - this.#savedAt >= SAVE_MS) this.save();
  }

  save(): void {
    const watches = this.#current();
    if (!this.#stored.fault && equal(watches, this.#stored.value.watches)) return;
    this.#stored.save({ savedAt: this.#context.log.head, watches });
    this.#savedAt = this.#context.platform.clock.now();
  }

  #of(watch: number): WatchBookmarks | undefined {
    return this.#stored.fault ? undefined : this.#stored.value.watches[watch];
  }
}
