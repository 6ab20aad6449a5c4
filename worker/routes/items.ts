import { z } from "@hono/zod-openapi";
import { applyMergePatch, equal, isRecord, valueAt } from "../../src/kube/json.ts";
import type { Host } from "../cluster/host.ts";
import { readable } from "../cluster/views.ts";
import { readJson } from "./body.ts";
import type { ClusterApp } from "./cluster-app.ts";
import { type Input, route } from "./route.ts";

export type Params = Input<unknown>["params"];

/** A kind of thing that has a name, settings and a status. */
export interface Kind {
  noun: "cluster" | "watch" | "webhook";
  path: string;
  settings: z.ZodObject;
  view: z.ZodType;
  exists(host: Host, params: Params): boolean;
  /** With the write-only fields that a patch may merge into. Throws 404. */
  stored(host: Host, params: Params): object;
  read(host: Host, params: Params): object;
  /** Returns the settings that would be stored. It needs no cluster, so a whole file can be checked first. */
  check(host: Host, params: Params, body: unknown): object;
  /** Returns any fields to show this once. */
  put(host: Host, params: Params, body: unknown): Promise<object | undefined>;
  delete(host: Host, params: Params): Promise<void> | void;
}

const WRITE_ONLY = ["token", "headers"];
const writeQuery = z.object({
  dryRun: z
    .stringbool()
    .default(false)
    .describe("Change nothing: check the body, and name the fields that would differ in changes."),
});

/** Turns a merge patch into the body of a `PUT`, in which a credential is kept when left out and removed by null. */
function patched(stored: object, patch: unknown): unknown {
  if (!isRecord(patch)) return patch;
  const merged = Object.entries(applyMergePatch(stored, patch) as object);
  const removed = Object.entries(patch).filter(([, value]) => value === null);
  const body = Object.fromEntries([
    ...merged.filter(([field]) => !WRITE_ONLY.includes(field) || field in patch),
    ...removed,
  ]);
  // Stored headers must not be merged in where the patch moves the URL, or they would follow it unseen.
  const moves = ["server", "url"].some(
    (field) => field in patch && originOf(patch[field]) !== originOf((stored as typeof patch)[field]),
  );
  return moves && "headers" in patch ? { ...body, headers: applyMergePatch({}, patch.headers) } : body;
}

function changedFields(stored: object, settings: object): string[] {
  return Object.keys({ ...stored, ...settings }).filter(
    (field) => !equal(valueAt(stored, [field]), valueAt(settings, [field])),
  );
}

function originOf(url: unknown): string | undefined {
  return URL.parse(String(url))?.origin;
}

/** Adds `GET`, `PUT`, `PATCH` and `DELETE` for one item. */
export function addItemRoutes(app: ClusterApp, kind: Kind): void {
  const { noun, path, settings, view } = kind;
  const write = async (host: Host, { params, query }: Input<{ dryRun: boolean }>, body: unknown): Promise<Response> => {
    const exists = kind.exists(host, params);
    const status = exists ? 200 : 201;
    if (query.dryRun) {
      const checked = kind.check(host, params, body);
      const changes = exists ? changedFields(kind.stored(host, params), checked) : [];
      return Response.json({ name: params[noun], ...readable(checked), changes }, { status });
    }
    const once = await kind.put(host, params, body);
    return Response.json({ ...kind.read(host, params), ...once }, { status });
  };

  route(app, { method: "get", path, summary: `Read a ${noun}`, answers: { 200: view } }, (c, { params }) =>
    c.json(kind.read(c.env.host, params)),
  );
  route(
    app,
    {
      method: "put",
      path,
      summary: `Create or replace a ${noun}`,
      query: writeQuery,
      body: settings,
      answers: { 200: view, 201: view },
    },
    async (c, input) => {
      const body = await readJson(c.req.raw);
      return c.env.host.inTurn(() => write(c.env.host, input, body));
    },
  );
  const patch = z.record(z.string(), z.unknown()).describe("A JSON merge patch of the settings.");
  route(
    app,
    {
      method: "patch",
      path,
      summary: `Change some settings of a ${noun}`,
      query: writeQuery,
      body: patch,
      answers: { 200: view },
    },
    async (c, input) => {
      const changes = await readJson(c.req.raw);
      const { host } = c.env;
      return host.inTurn(() => write(host, input, patched(kind.stored(host, input.params), changes)));
    },
  );
  route(app, { method: "delete", path, summary: `Delete a ${noun}`, answers: { 204: null } }, async (c, { params }) => {
    await c.env.host.inTurn(async () => kind.delete(c.env.host, params));
    return c.body(null, 204);
  });
}
