/** Reads a list that comes a page at a time. The API may end a page early, even with no item. */
import type { Gap } from "../display/events.ts";
import type { Api } from "./client.ts";
import type { Query } from "./paths.ts";
import type { Failures, Page } from "./types.ts";

/** The parameters that lead to the next page, if there is one. */
function nextOf({ metadata, more, next }: Page<unknown>): Query | undefined {
  if (metadata?.continue) return { continue: metadata.continue };
  return more ? { after: next } : undefined;
}

/** With a `limit`, it ends after that many items, however many pages they take. */
export async function* pagesOf<Item>(
  api: Api,
  path: string,
  query: Query & { limit?: number },
  signal?: AbortSignal,
): AsyncGenerator<Page<Item>> {
  let { limit } = query;
  for (let next: Query | undefined = {}; next && limit !== 0; ) {
    const page: Page<Item> = await api.page(path, { ...query, ...next, limit }, signal);
    yield page;
    next = nextOf(page);
    limit &&= Math.max(0, limit - page.items.length);
  }
}

/** Adds what an expression failed on in one more page. */
export function addFailures(total: Failures, { metadata }: Page<unknown>): Failures {
  return { failed: (total.failed ?? 0) + (metadata?.failed ?? 0), failure: total.failure ?? metadata?.failure };
}

export interface Slice<Item> {
  items: Item[];
  /** Where the rest starts, if there is more. */
  next: Query | undefined;
  /** What was not seen of the past that was asked for. */
  gaps: Gap[];
  failures: Failures;
  /** The last page, for whatever else it says. */
  page?: Page<Item>;
}

/** Reads as many items as the query's `limit`, or all that there are. */
export async function readSlice<Item>(
  api: Api,
  path: string,
  query: Query & { limit: number },
  signal?: AbortSignal,
): Promise<Slice<Item>> {
  const slice: Slice<Item> = { items: [], next: {}, gaps: [], failures: {} };
  for await (const page of pagesOf<Item>(api, path, query, signal)) {
    slice.items.push(...page.items);
    slice.gaps = page.gaps ?? [];
    slice.page = page;
    slice.failures = addFailures(slice.failures, page);
    slice.next = nextOf(page);
  }
  return slice;
}
