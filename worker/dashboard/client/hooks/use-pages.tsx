import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { type Query, queryString, readSlice, type Slice } from "../../../../src/api/index.ts";
import { api } from "../api/api.ts";
import { go, linkWith, useParams } from "../shell/route.ts";
import { type Loading, useLoad } from "./use-query.ts";

const PAGE_SIZE = 50;

interface Options {
  params?: Query;
  /** The address's parameter for the page's number. */
  name?: "page" | "dialogPage";
  pollMs?: number | undefined;
}

/** The page of a list that the address names, with the buttons that turn it. */
export function usePages<Item>(
  path: string | undefined,
  { params = {}, name = "dialogPage", pollMs }: Options = {},
): Loading<Slice<Item>> & { pager: VNode | false } {
  const number = Math.max(1, Number.parseInt(useParams()[name] ?? "", 10) || 1);
  const list = path && path + queryString(params);
  /** Where each page starts. A shared address has none of these, so its page is reached by way of those before. */
  const starts = useMemo<Query[]>(() => [{}], [list]);
  const load = async (signal: AbortSignal): Promise<Slice<Item>> => {
    for (let at = Math.min(number, starts.length); ; at++) {
      const query = { ...params, ...starts[at - 1], limit: PAGE_SIZE };
      const page = await readSlice<Item>(api, path ?? "", query, signal).catch((error: unknown) => {
        starts.length = 1;
        throw error;
      });
      starts.splice(at, Infinity, ...(page.next ? [page.next] : []));
      if (at === number) return page;
      if (page.next) continue;
      go(linkWith({ [name]: at > 1 ? `${at}` : undefined }), { replace: true });
      return page;
    }
  };
  const loading = useLoad(list && `${list} ${number}`, load, pollMs);
  const turn = (to: number) => () => go(linkWith({ [name]: to > 1 ? `${to}` : undefined }));
  const previous = number > 1 ? turn(number - 1) : undefined;
  const next = loading.data?.next && turn(number + 1);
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
  return { ...loading, pager };
}
