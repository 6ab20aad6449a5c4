import type { MiddlewareHandler } from "hono";
import { auth } from "hono/utils/basic-auth";
import type { Env } from "../fleet/index.ts";
import { ACCESS_REVIEWS } from "./kube/access-review.ts";
import { isKubePath } from "./kube/status.ts";
import { Problem } from "./problem.ts";

const encoder = new TextEncoder();

/** Takes the same time wherever the two differ. */
function isToken(given: string, token: string | undefined): boolean {
  if (!token) return false;
  const [a, b] = [encoder.encode(given), encoder.encode(token)];
  return crypto.subtle.timingSafeEqual(a.length === b.length ? a : b, b) && a.length === b.length;
}

export function isRead(method: string): boolean {
  return method === "GET" || method === "HEAD";
}

/** An access review is posted, but changes nothing. */
export function onlyReads({ method, path }: { method: string; path: string }): boolean {
  return isRead(method) || (method === "POST" && isKubePath(path) && path.endsWith(`/kube${ACCESS_REVIEWS}`));
}

export const requireToken: MiddlewareHandler<{ Bindings: Env }> = ({ req, env }, next) => {
  // A secret that was piped into wrangler may end in a line break.
  const [full, readOnly] = [env.WATCHPOST_TOKEN, env.WATCHPOST_READ_TOKEN].map((text) => text && String(text).trim());
  if (!full && !readOnly) {
    throw new Problem(503, 'no token is configured, so the API is closed. Run "wrangler secret put WATCHPOST_TOKEN".');
  }
  // Over plain HTTP, kubectl sends no credential but a password in the server's URL. No Basic challenge is ever sent,
  // so a browser neither asks for one nor attaches one by itself.
  const password = isKubePath(req.path) ? auth(req.raw)?.password : undefined;
  const given = /^bearer +(.+)$/i.exec(req.header("authorization") ?? "")?.[1] ?? password ?? "";
  if (isToken(given, full)) return next();
  if (!isToken(given, readOnly)) {
    const detail = `${given ? "the token is wrong" : "a token is needed"}. Send "Authorization: Bearer" with WATCHPOST_TOKEN.`;
    throw new Problem(401, detail, { headers: { "www-authenticate": 'Bearer realm="watchpost"' } });
  }
  if (onlyReads(req)) return next();
  throw new Problem(403, "this token may only read. Use WATCHPOST_TOKEN.");
};
