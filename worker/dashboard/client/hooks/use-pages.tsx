import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Gap } from "../../../../src/display/events.ts";
import { queryString, request } from "../api/request.ts";
import type { List } from "../api/types.ts";
import { go, linkWith, type Params, useParams } from "../shell/route.ts";
import { type Query, useLoad } from "./use-query.ts";

const PAGE_SIZE = 50;

export interface Page<Item> {
  items: Item[];
  /** Where the next page starts, if there is one. */
  next: Params | undefined;
  /** What was not seen of the past that was asked for. */
  gaps: Gap[];
}

/** Reads up to `size` items. The API may end a page early, even with none. */
export async function readPage<Item>(
  path: string,
  params: Params,
  size: number,
  signal: AbortSignal,
): Promise<Page<Item>> {
  const page: Page<Item> = { items: [], next: {}, gaps: [] };
  while (page.next && page.items.length < size) {
    const query = queryString({ ...params, ...page.next, limit: `${size - page.items.length}` });
    const { items, metadata, more, next, gaps = [] } = await request<List<Item>>("GET", path + query, { signal });
    page.items.push(...items);
    page.gaps = gaps;
    page.next = metadata?.continue ? { continue: metadata.continue } : more ? { after: next } : undefined;
  }
  return page;
}

interface Options {
  params?: Params;
  /** The address's parameter for the page's number. */
  name?: "page" | "dialogPage";
  pollMs?: number | undefined;
}

/** The page of a list that the address names, with the buttons that turn it. */
export function usePages<Item>(
  path: string | undefined,
  { params = {}, name = "dialogPage", pollMs }: Options = {},
): Query<Page<Item>> & { pager: VNode | false } {
  const number = Math.max(1, Number.parseInt(useParams()[name] ?? "", 10) || 1);
  const list = path && path + queryString(params);
  /** Where each page starts. A shared address has none of these, so its page is reached by way of those before. */
  const starts = useMemo<(Params | undefined)[]>(() => [{}], [list]);
  const load = async (signal: AbortSignal): Promise<Page<Item>> => {
    for (let at = Math.min(number, starts.length); ; at++) {
      const page = await readPage<Item>(path ?? "", { ...params, ...starts[at - 1] }, PAGE_SIZE, signal).catch(
        (error: unknown) => {
          starts.length = 1;
          throw error;
        },
      );
      starts.splice(at, Infinity, ...(page.next ? [page.next] : []));
      if (at === number) return page;
      if (page.next) continue;
      go(linkWith({ [name]: at > 1 ? `${at}` : undefined }), { replace: true });
      return page;
    }
  };
  const query = useLoad(list && `${list} ${number}`, load, pollMs);
  const turn = (to: number) => () => go(linkWith({ [name]: to > 1 ? `${to}` : undefined }));
  const previous = number > 1 ? turn(number - 1) : undefined;
  const next = query.data?.next && turn(number + 1);
  const pager = Boolean(previous || next) && (
    <nav class="row end" aria-label="Pages">
      <span class="muted">Page {number}</span>
      <button type="button" aria-disabled={!previous} onClick={previous}>
        Previous
      </button>
      <button type="button" aria-disabled={!next} onClick={next}>
        Next
      </button>
    </nav>
  );
  return { ...query, pager };
}
