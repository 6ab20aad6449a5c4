/** The answers that need more than a plain value: another status, headers, or JSON that is already text. */

import type { Freshness } from "../../query/index.ts";
import type { Dropped, Gap } from "../../settings/index.ts";

/** A response whose JSON is a `Body`. The field exists only for the compiler, which checks it against the route. */
export type Reply<Body> = Response & { readonly declaredBody: Body };

type JsonObject = Record<string, unknown>;

export function json<Body>(body: Body, status: number): Reply<Body> {
  return Response.json(body, { status }) as Reply<Body>;
}

/** Stored objects pass through as text, since parsing would round their 64-bit integers. */
export function jsonText<Body = JsonObject>(text: string, headers: Record<string, string> = {}): Reply<Body> {
  return new Response(text, { headers: { ...headers, "content-type": "application/json" } }) as Reply<Body>;
}

/** `{"items": [...], ...rest}` from items that are JSON texts, or with `counts` only the rest. The compiler can check only that. */
export function jsonList<Rest extends object>(
  items: string[],
  rest: Rest,
  headers = {},
): Reply<NoInfer<Rest> & { items: [] }> {
  const others = JSON.stringify(rest);
  return jsonText("counts" in rest && rest.counts ? others : `{"items":[${items.join()}],${others.slice(1)}`, headers);
}

/** For a stream, or a body that is not JSON. */
export function unchecked(response: Response): Reply<never> {
  return response as Reply<never>;
}

/** An answer has `dropped` only where something is. */
export function ifAny(dropped: Dropped | undefined): { dropped?: Dropped } {
  return dropped && dropped.pending + dropped.deadLetters > 0 ? { dropped } : {};
}

/** For an answer about the past whose body has no place for them. */
export function gapsHeader(gaps: Gap[]): Record<string, string> {
  return gaps.length > 0 ? { "watchpost-gaps": JSON.stringify(gaps) } : {};
}

/** The headers of every answer from the cache. */
export function freshness({ phase, lastContactAt }: Freshness, gaps: Gap[] = []): Record<string, string> {
  return {
    ...gapsHeader(gaps),
    ...(lastContactAt && { "watchpost-last-contact": lastContactAt }),
    ...(phase !== "live" && { "watchpost-stale": "true" }),
  };
}
