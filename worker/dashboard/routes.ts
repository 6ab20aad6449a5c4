import files from "watchpost:dashboard";
import { Hono } from "hono";
import { etag } from "hono/etag";

/** Trusted Types with no policy: should the client ever hand a string to `innerHTML`, the browser refuses it. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

const HEADERS = {
  "content-security-policy": POLICY,
  "cross-origin-opener-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
  // Checked at each load, so a deploy never leaves an old client talking to a new API.
  "cache-control": "no-cache",
};

const FILES = [
  ["/", "text/html", files.html],
  ["/dashboard/app.js", "text/javascript", files.js],
  ["/dashboard/app.css", "text/css", files.css],
  ["/dashboard/icon.svg", "image/svg+xml", files.svg],
] as const;

/** The dashboard's static files. They hold no data, so they need no token. */
export const dashboard = new Hono();
for (const [path, type, text] of FILES) {
  dashboard.get(path, etag(), (c) => c.body(text, 200, { ...HEADERS, "content-type": `${type}; charset=utf-8` }));
}
