/** The work on cached objects that a change of settings leaves. The watch's record says what, so that a crash skips nothing. */
import { parseExact } from "../../src/kube/json.ts";
import type { KubeObject } from "../../src/kube/types.ts";
import type { Stored } from "../db/index.ts";
import type { Context } from "../log/index.ts";
import type { ObjectWriter } from "../objects/index.ts";
import { shaper } from "./shape/shape.ts";
import { evict } from "./stream/stream-store.ts";
import type { WatchRecord } from "./watch-record.ts";

interface Changed {
  record: Stored<WatchRecord>;
  writer: ObjectWriter;
  /** Has the streams list again. */
  reshape(): void;
}

export async function finishLeftovers(context: Context, watch: Changed, signal: AbortSignal): Promise<void> {
  const [{ log }, { record, writer }] = [context, watch];
  const { id, settings, synced, isDropped, scrub, evict: mustEvict } = record.value;
  const kept = new Set(isDropped ? [] : settings.namespaces);
  if (scrub) await writer.rewrite(signal);
  if (record.value.recheck) await recheck(context, watch, signal);
  if (mustEvict && (isDropped || kept.size > 0)) {
    await writer.eachName(signal, (name) => kept.has(name.namespace) || evict(writer, name, synced));
  }
  signal.throwIfAborted();
  const end = mustEvict && isDropped && { retiredAt: log.head };
  if (scrub || mustEvict) record.amend({ scrub: false, evict: false, ...end });
  log.mask(id, undefined);
}

/** Finds out whether any cached object would now be stored otherwise. */
async function recheck({ db, log }: Context, { record, writer, reshape }: Changed, signal: AbortSignal): Promise<void> {
  const shape = shaper(record.value.settings, log.secret);
  let differs = false;
  await writer.eachName(signal, (name) => {
    const body = writer.objects.get(name);
    differs ||= body !== undefined && shape(parseExact(body) as KubeObject).body !== body;
  });
  signal.throwIfAborted();
  db.transact(() => {
    if (differs) reshape();
    record.amend({ recheck: undefined });
  });
}
