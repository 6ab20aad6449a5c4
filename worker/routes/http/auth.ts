import type { HonoRequest } from "hono";
import { auth } from "hono/utils/basic-auth";
import { type Env, findToken, isExpired } from "../../fleet/index.ts";
import { type Grant, isWhole, requireInside } from "../../settings/index.ts";
import { ACCESS_REVIEWS } from "../kube/access-review.ts";
import { isKubePath } from "../kube/status.ts";
import { Problem } from "./problem.ts";

/**
 * What a route needs of a token.
 * - `share`: any token will do, and the handler shows only what its grant allows.
 * - `read`: it may show anything of the cluster.
 * - `agent`: only that of the cluster's agent will do, which the handler checks.
 */
export type Need = "nothing" | "agent" | "share" | "read" | "audit" | "write" | "admin";

export interface Caller {
  grant: Grant;
  /** A token of the directory, which can be changed or revoked. */
  isRevocable: boolean;
}

export const AUDIT_PATH = /^\/v1\/clusters\/[^/]+\/audit\/?$/;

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

/** An access review and a tool's call are posted, but change nothing. */
export function onlyReads({ method, path }: { method: string; path: string }): boolean {
  const isReview = isKubePath(path) && path.endsWith(`/kube${ACCESS_REVIEWS}`);
  return isRead(method) || (method === "POST" && (isReview || /^\/mcp\/?$/.test(path)));
}

export async function identify(req: HonoRequest, env: Env): Promise<Caller> {
  // A secret that was piped into wrangler may end in a line break.
  const [full, readOnly] = [env.WATCHPOST_TOKEN, env.WATCHPOST_READ_TOKEN].map((text) => text && String(text).trim());
  if (!full && !readOnly) {
    throw new Problem(503, 'no token is configured, so the API is closed. Run "wrangler secret put WATCHPOST_TOKEN".');
  }
  // Over plain HTTP, kubectl and the audit webhook send no credential but a password in the server's URL. No Basic challenge is ever sent,
  // so a browser neither asks for one nor attaches one by itself.
  const password = isKubePath(req.path) || AUDIT_PATH.test(req.path) ? auth(req.raw)?.password : undefined;
  const given = bearerOf(req) ?? password ?? "";
  if (isToken(given, full)) return { grant: { access: "admin" }, isRevocable: false };
  if (isToken(given, readOnly)) return { grant: { access: "read" }, isRevocable: false };
  const { settings } = (await findToken(env, given)) ?? {};
  if (settings && !isExpired(settings)) return { grant: settings, isRevocable: true };
  const detail = settings
    ? `the token expired at ${settings.expiresAt}. Ask for a new one.`
    : `${given ? "the token is wrong" : "a token is needed"}. Send "Authorization: Bearer" with WATCHPOST_TOKEN, or one that it made.`;
  throw unauthorized(detail);
}

export function bearerOf(req: HonoRequest): string | undefined {
  return /^bearer +(.+)$/i.exec(req.header("authorization") ?? "")?.[1];
}

export function unauthorized(detail: string): Problem {
  return new Problem(401, detail, { headers: { "www-authenticate": 'Bearer realm="watchpost"' } });
}

/** `cluster` is the one that the path names. */
export function requireAccess(grant: Grant, need: Need, cluster: string | undefined): void {
  if (need === "admin" && grant.access !== "admin") throw new Problem(403, "only WATCHPOST_TOKEN may do this.");
  if (grant.access === "audit" && need !== "audit") throw new Problem(403, "this token may only send audit records.");
  if ((need === "write" || need === "audit") && grant.access === "read")
    throw new Problem(403, "this token may only read. Use WATCHPOST_TOKEN.");
  requireInside(grant, { cluster });
  if (need === "read" && !isWhole(grant)) {
    throw new Problem(403, "this concerns the whole cluster, and the token is for some of its watches or namespaces.");
  }
}
