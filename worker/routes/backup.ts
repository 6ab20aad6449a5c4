/** What `watchpost backup` and `restore` call. A backup holds credentials, so only the full token may. */
import { type OpenAPIHono, z } from "@hono/zod-openapi";
import { directoryOf, type Env, restoreTokens, tokenEntry } from "../fleet/index.ts";
import { readJson } from "./http/body.ts";
import type { ClusterApp } from "./http/in-cluster.ts";
import { validate, writeQuery } from "./http/parameters.ts";
import { unchecked } from "./http/responses.ts";
import { route } from "./http/route.ts";

const force = z.stringbool().default(false).describe("Replace what is there.");
const restore = "/v1/clusters/{cluster}/restore";

export function addDirectoryBackupRoutes(app: OpenAPIHono<{ Bindings: Env }>): void {
  route(app, "get", "/v1/backup", {
    summary: "Read the clusters' names, the tokens with their hashes, and the hashes that were revoked",
    needs: "admin",
    answer: z.object({ clusters: z.array(z.string()), tokens: z.array(tokenEntry) }),
    async handle({ env }) {
      const directory = directoryOf(env);
      return { clusters: await directory.names(), tokens: await directory.backUpTokens() };
    },
  });
  route(app, "post", "/v1/restore", {
    summary: "Put back some tokens of a backup",
    needs: "admin",
    query: writeQuery.extend({ force }),
    body: z.array(tokenEntry),
    answer: z.object({ leftOut: z.array(z.string()).describe("The tokens that were revoked since.") }),
    async handle({ env, req, query }) {
      return { leftOut: await restoreTokens(env, validate(z.array(tokenEntry), await readJson(req.raw)), query) };
    },
  });
}

export function addClusterBackupRoutes(app: ClusterApp): void {
  route(app, "get", "/v1/clusters/{cluster}/backup", {
    summary: "Read all that a cluster has stored, as of one moment, in lines of JSON",
    needs: "admin",
    text: "application/x-ndjson",
    handle({ env, params }) {
      const { readable, writable } = new IdentityTransformStream();
      env.host.backUp(params.cluster, writable);
      const headers = { "content-type": "application/x-ndjson", "cache-control": "no-store" };
      return unchecked(new Response(readable, { headers }));
    },
  });
  route(app, "post", restore, {
    summary: "Send the next line of a cluster's backup. Nothing changes until the last",
    needs: "admin",
    query: z.object({ force }),
    body: z.looseObject({}),
    statuses: [204],
    async handle({ env: { host }, params, req, query }) {
      const line = (await req.text()).trimEnd();
      await host.oneAtATime(() => host.restore(params.cluster, line, query.force));
    },
  });
  route(app, "delete", restore, {
    summary: "Discard the lines of a restore that is not finished",
    needs: "admin",
    statuses: [204],
    handle: ({ env: { host } }) => host.oneAtATime(async () => host.cancelRestore()),
  });
}
