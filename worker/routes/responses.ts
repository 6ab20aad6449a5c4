/** The responses that are not a plain `c.json`. */

/** JSON that was put together as text, so that stored objects pass through unparsed. */
export function jsonText(text: string, headers: Record<string, string> = {}): Response {
  return new Response(text, { headers: { ...headers, "content-type": "application/json" } });
}

/** `{"items": [...], ...rest}` from items that are JSON texts. */
export function itemsText(items: string[], rest: object): string {
  return `{"items":[${items.join()}],${JSON.stringify(rest).slice(1)}`;
}

export function contactHeader(lastContactAt: string | null): Record<string, string> {
  return lastContactAt ? { "watchpost-last-contact": lastContactAt } : {};
}
