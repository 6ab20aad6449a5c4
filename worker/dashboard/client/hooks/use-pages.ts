import { useState } from "preact/hooks";
import { queryString } from "../api/request.ts";
import type { List } from "../api/types.ts";
import { type Query, useQuery } from "./use-query.ts";

const PAGE_SIZE = "50";

export interface Pages<Item> extends Query<List<Item>> {
  number: number;
  previous: (() => void) | undefined;
  next: (() => void) | undefined;
}

/** Holds one page of a list at a time. Other parameters start again at page one. */
export function usePages<Item>(path: string, params: Record<string, string | undefined> = {}): Pages<Item> {
  const list = path + queryString(params);
  const [trail, setTrail] = useState({ list, tokens: [] as string[] });
  const tokens = trail.list === list ? trail.tokens : [];
  const query = useQuery<List<Item>>(path + queryString({ ...params, limit: PAGE_SIZE, continue: tokens.at(-1) }));
  const token = query.data?.metadata?.continue;
  return {
    ...query,
    number: tokens.length + 1,
    previous: tokens.length > 0 ? () => setTrail({ list, tokens: tokens.slice(0, -1) }) : undefined,
    next: token ? () => setTrail({ list, tokens: [...tokens, token] }) : undefined,
  };
}
