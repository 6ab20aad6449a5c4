/** The responses that are not a plain `c.json`. */
import type { OpenAPIHono } from "@hono/zod-openapi";
import type { Env as HonoEnv } from "hono";
import { hasReason, messageOf } from "../../src/kube/errors.ts";
import { log } from "../logger.ts";
import { Problem } from "../problem.ts";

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

function toProblem(error: unknown): Problem {
  if (error instanceof Problem) return error;
  if (hasReason(error, "StorageFull")) return new Problem(507, error.message);
  log("error", `a request failed: ${messageOf(error)}`);
  return new Problem(500, "the request failed inside Watchpost. Try again; the Worker's log has the cause.");
}

/** Makes every refusal and failure of an app a problem document. */
export function answerWithProblems<E extends HonoEnv>(app: OpenAPIHono<E>): void {
  app.onError((error) => toProblem(error).toResponse());
  app.notFound(({ req }) => {
    const matches = (method: string): boolean =>
      app.router.match(method, req.path)[0].some(([[, r]]) => r.method === method);
    const allowed = ["GET", "PUT", "PATCH", "POST", "DELETE"].filter(matches).join(", ");
    const refusal = allowed
      ? new Problem(405, `this path takes ${allowed}.`, { headers: { allow: allowed } })
      : new Problem(404, "there is no such route. /openapi.json lists them.");
    return refusal.toResponse();
  });
}
