import { fetchPrinterColumns } from "../../../src/display/columns/index.ts";
import { type Health, newHealth } from "../../../src/informer/reflector/health.ts";
import { type ReflectorOptions, reflect } from "../../../src/informer/reflector/reflector.ts";
import { createApiSource } from "../../../src/kube/api-source.ts";
import { createResolver } from "../../../src/kube/discovery.ts";
import { equal } from "../../../src/kube/json.ts";
import type { Resource } from "../../../src/kube/types.ts";
import type { Stored } from "../../db/index.ts";
import type { Entry } from "../../log/index.ts";
import type { WatchesContext } from "../context.ts";
import type { Selected } from "../selected.ts";
import { parserFor } from "../shape/shape.ts";
import type { WatchRecord } from "../watch-record.ts";
import type { Bookmarks } from "./bookmarks.ts";
import { CatchUp, type CatchUpContext } from "./catch-up.ts";
import { createGroupTimer } from "./group-timer.ts";
import type { ListSlots } from "./list-slots.ts";
import type { StreamRecord } from "./stream-record.ts";
import { type StreamContext, StreamStore } from "./stream-store.ts";

const COLUMNS_MS = 3_600_000;

export interface Stream {
  record: StreamRecord;
  store: StreamStore;
  health: Health;
  catchUp: CatchUp;
}

/** What all of a cluster's streams share. */
export interface StreamsContext extends WatchesContext {
  bookmarks: Bookmarks;
  /** These two bound their memory. */
  slots: ListSlots;
  groups: Set<object>;
}

interface Run extends Pick<ReflectorOptions<Entry>, "signal" | "onContact" | "onError" | "onGone"> {
  watch: Stored<WatchRecord>;
  streams: Stream[];
  selected: Selected | undefined;
  /** Comes before anything is read. */
  prepare(): Promise<void>;
  /** Hears what discovery has found. */
  adopt(resource: Resource): Resource;
}

export function openStream(context: StreamContext & CatchUpContext, record: StreamRecord): Stream {
  const health = { ...newHealth(), contactAt: context.contactAt };
  const catchUp = new CatchUp(context, health, record);
  return { record, health, catchUp, store: new StreamStore(context, record, catchUp) };
}

export function isForbidden({ health }: Stream): boolean {
  return health.failure?.reason === "Forbidden";
}

/** Runs a reflector for each stream of a watch, until the signal aborts. */
export function runStreams({ platform, access, slots, groups }: StreamsContext, run: Run): void {
  const { watch, streams, selected, prepare, adopt, ...listeners } = run;
  const { id, name, settings, resource } = watch.value;
  const [{ clock, random }, { signal }] = [platform, run];
  const client = access.client(name);
  const discovery = createResolver(client, settings.resource, resource);
  const resolver = { ...discovery, resolve: async () => adopt(await discovery.resolve(signal)) };
  const reading = { client, resolver, random, metadataOnly: settings.metadataOnly, parse: parserFor(settings) };
  let columnsDueAt = 0;
  /** Reads a custom resource's printer columns, at most once an hour. A failure leaves the old. */
  const readColumns = async (): Promise<void> => {
    if (!watch.value.resource || clock.now() < columnsDueAt) return;
    columnsDueAt = clock.now() + COLUMNS_MS;
    await fetchPrinterColumns(client, watch.value.resource, signal)
      .then((printerColumns) => {
        if (!printerColumns || signal.aborted) return;
        if (!equal(printerColumns, watch.value.printerColumns)) watch.amend({ printerColumns });
      })
      .catch(() => {});
  };
  for (const { record, store, health, catchUp } of streams) {
    const source = slots.limit(id, createApiSource({ ...record.scope, ...reading }));
    const filtered = selected?.filter(source, (namespace) =>
      slots.limit(id, createApiSource({ ...record.scope, ...reading, namespace, streamingLists: false })),
    );
    void reflect({
      ...{ ...listeners, store, health, clock, random, relistMs: settings.relistSeconds * 1000 },
      source: catchUp.observe(filtered ?? source),
      group: (connection) => createGroupTimer(clock, connection, groups),
      onConnect: () => void readColumns(),
      async guard() {
        await prepare();
        await access.verify();
        await readColumns();
        if (filtered) await filtered.catchUp(signal);
      },
    });
  }
}
