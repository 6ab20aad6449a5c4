import { z } from "@hono/zod-openapi";
import { equal, valueAt } from "../../src/kube/json.ts";
import type { Host } from "../cluster/index.ts";
import { patched, readable } from "../settings/index.ts";
import { readJson } from "./body.ts";
import type { ClusterApp } from "./cluster-app.ts";
import type { Params } from "./parameters.ts";
import { json } from "./responses.ts";
import { route } from "./route.ts";

/** A kind of thing that has a name, settings and a status. */
interface Kind<View> {
  noun: "cluster" | "watch" | "webhook";
  path: string;
  settings: z.ZodObject;
  view: z.ZodType<View>;
  exists(host: Host, params: Params): boolean;
  /** With the write-only fields that a patch may merge into. Throws 404. */
  stored(host: Host, params: Params): Record<string, unknown>;
  read(host: Host, params: Params): NoInfer<View>;
  /** Returns any fields to show this once. */
  put(host: Host, params: Params, body: unknown): Promise<Partial<NoInfer<View>> | undefined>;
  delete(host: Host, params: Params): Promise<void> | void;
}

const writeQuery = z.object({
  dryRun: z
    .stringbool()
    .default(false)
    .describe("Change nothing: check the body, and name the fields that would differ in changes."),
});
const dryRunResult = z
  .looseObject({ name: z.string(), changes: z.array(z.string()) })
  .meta({ id: "DryRun", description: "The settings that would be stored, and the fields that would differ." });

function changedFields(stored: object, settings: object): string[] {
  return Object.keys({ ...stored, ...settings }).filter(
    (field) => !equal(valueAt(stored, [field]), valueAt(settings, [field])),
  );
}

/** Adds `GET`, `PUT`, `PATCH` and `DELETE` for one item. */
export function addItemRoutes<View extends object>(app: ClusterApp, kind: Kind<View>): void {
  const { noun, path, settings, view } = kind;
  const written = { query: writeQuery, answer: z.union([view, dryRunResult]) };
  const write = async (host: Host, params: Params, dryRun: boolean, body: unknown) => {
    const exists = kind.exists(host, params);
    const status = exists ? 200 : 201;
    if (dryRun) {
      const checked = host.check[noun](params[noun], body);
      const changes = exists ? changedFields(kind.stored(host, params), checked) : [];
      return json({ name: params[noun], ...readable(settings, checked), changes }, status);
    }
    const once = await kind.put(host, params, body);
    return json({ ...kind.read(host, params), ...once }, status);
  };

  route(app, "get", path, {
    summary: `Read a ${noun}`,
    answer: view,
    handle: ({ env, params }) => kind.read(env.host, params),
  });
  route(app, "put", path, {
    ...written,
    summary: `Create or replace a ${noun}`,
    body: settings,
    statuses: [200, 201],
    async handle({ env: { host }, req, params, query }) {
      const body = await readJson(req.raw);
      return host.inTurn(() => write(host, params, query.dryRun, body));
    },
  });
  route(app, "patch", path, {
    ...written,
    summary: `Change some settings of a ${noun}`,
    body: z.record(z.string(), z.unknown()).describe("A JSON merge patch of the settings."),
    async handle({ env: { host }, req, params, query }) {
      const patch = await readJson(req.raw);
      return host.inTurn(() => write(host, params, query.dryRun, patched(settings, kind.stored(host, params), patch)));
    },
  });
  route(app, "delete", path, {
    summary: `Delete a ${noun}`,
    statuses: [204],
    handle: ({ env: { host }, params }) => host.inTurn(async () => void (await kind.delete(host, params))),
  });
}
