import { z } from "@hono/zod-openapi";
import { baseUrl, headers, headerValue } from "./fields.ts";
import { sensitive } from "./secrets.ts";

const token = headerValue.regex(/^\S*$/, 'must be the token alone, with no "Bearer " and no spaces');

export const locationHint = z.enum([
  "wnam",
  "enam",
  "sam",
  "weur",
  "eeur",
  "apac",
  "apac-ne",
  "apac-se",
  "oc",
  "afr",
  "me",
]);

export const clusterSettings = z.strictObject({
  server: sensitive("address", baseUrl.optional(), {
    writeOnly: false,
    description:
      "The API server's URL, which may have a path prefix. It is required unless `agent` is set. Changing it " +
      "keeps all stored data, and lists every watch again.",
  }),
  agent: z
    .boolean()
    .optional()
    .describe(
      "Set `true` in place of `server` and its credentials, and an agent in the cluster connects to Watchpost. " +
        "The answer to that write has the `agentToken`, which is shown only once.",
    ),
  agentToken: z
    .null({ error: "is made by Watchpost. Leave it out, or set it to null for a new one" })
    .optional()
    .describe("Set `null` to make a new token for the agent. Agents that use the old one are disconnected."),
  token: sensitive("credential", token.optional(), { description: "The bearer token for the API server." }),
  headers: sensitive("credential", headers.optional(), {
    description: "Extra headers for each request to the API server, such as a Cloudflare Access service token.",
  }),
  binding: z
    .string()
    .min(1)
    .max(128)
    .optional()
    .describe("The name of a Workers VPC, mTLS or service binding through which to reach the API server."),
  locationHint: locationHint
    .optional()
    .describe(
      "Where Cloudflare should place the cluster's Durable Object, such as `weur` or `enam`. It takes effect " +
        "only in the first request that ever names the cluster.",
    ),
  renewToken: z
    .boolean()
    .default(false)
    .describe("Renew `token` before it expires. It must be a ServiceAccount token with an expiry."),
  uid: z
    .string()
    .trim()
    .min(1)
    .max(128)
    .optional()
    .describe(
      "The UID of the `kube-system` namespace, which identifies the cluster. Watchpost records it at first " +
        "contact, and stops watching if it changes. Set `null` to record it again.",
    ),
  historySeconds: z
    .int()
    .min(1)
    .max(365 * 86_400)
    .default(30 * 86_400)
    .describe("How long events are kept. An event that a webhook has yet to deliver is kept longer."),
  historyBytes: z
    .int()
    .min(1024)
    .max(4 * 2 ** 30)
    .default(512 * 2 ** 20)
    .describe(
      "The most history to keep, measured as stored. Past this size the oldest events are deleted, even if they " +
        "have not been delivered.",
    ),
});

export type ClusterSettings = z.output<typeof clusterSettings>;
