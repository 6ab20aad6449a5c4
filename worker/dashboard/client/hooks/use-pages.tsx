import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { queryString } from "../api/request.ts";
import type { List } from "../api/types.ts";
import type { Params } from "../shell/route.ts";
import { type Query, useQuery } from "./use-query.ts";

const PAGE_SIZE = "50";

/** Holds one page of a list at a time, with the buttons that turn it. Other parameters start again at page one. */
export function usePages<Item>(path: string, params: Params = {}): Query<List<Item>> & { pager: VNode | false } {
  const list = path + queryString(params);
  const [trail, setTrail] = useState({ list, tokens: [] as string[] });
  const tokens = trail.list === list ? trail.tokens : [];
  const query = useQuery<List<Item>>(path + queryString({ ...params, limit: PAGE_SIZE, continue: tokens.at(-1) }));
  const token = query.data?.metadata?.continue;
  const previous = tokens.length > 0 ? () => setTrail({ list, tokens: tokens.slice(0, -1) }) : undefined;
  const next = token ? () => setTrail({ list, tokens: [...tokens, token] }) : undefined;
  const pager = Boolean(previous || next) && (
    <nav class="row end" aria-label="Pages">
      <span class="muted">Page {tokens.length + 1}</span>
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
