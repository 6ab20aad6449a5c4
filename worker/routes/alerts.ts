import { z } from "@hono/zod-openapi";
import { ownSettings } from "../../src/preset/index.ts";
import {
  alertInstance,
  alertPreview,
  alertRequest,
  alertView,
  silenceSettings,
  silenceView,
} from "../settings/index.ts";
import { readJson } from "./http/body.ts";
import { type ClusterApp, clusterItem, clusterOf, readerOf } from "./http/in-cluster.ts";
import { addItemRoutes } from "./http/items.ts";
import { route } from "./http/route.ts";
import { listOf, pageMetadata, pageQuery, subject } from "./http/schemas.ts";

const path = "/v1/clusters/{cluster}/alerts/{alert}";

export function addAlertRoutes(app: ClusterApp): void {
  addItemRoutes(app, {
    noun: "alert",
    path,
    settings: alertRequest,
    view: alertView,
    ...clusterItem,
    list: (call) => readerOf(call).alerts(),
    exists: ({ env, params }) => env.host.cluster?.alerts.has(params.alert) ?? false,
    stored: (call) => ownSettings(clusterOf(call).alerts.get(call.params.alert).settings),
    read: (call) => readerOf(call).alert(call.params.alert),
    check: ({ env, params }, body) => ownSettings(env.host.check.alert(params.alert, body)),
    put: async (call, body) => void (await clusterOf(call).alerts.put(call.params.alert, body)),
    delete: (call) => clusterOf(call).alerts.delete(call.params.alert),
  });
  route(app, "post", `${path}/preview`, {
    summary: "Say what these settings would make of a cached object. Nothing is stored",
    needs: "write",
    query: z.object({ subject }),
    body: alertRequest,
    answer: alertPreview,
    handle: async (call) =>
      clusterOf(call).alerts.preview(call.params.alert, await readJson(call.req.raw), call.query.subject),
  });
  const instances = {
    needs: "share",
    query: pageQuery.extend({
      limit: z.coerce.number().int().min(1).max(1000).default(500),
      fired: z.stringbool().optional().describe("Leave out those that are pending."),
    }),
    answer: listOf(alertInstance).extend({ metadata: pageMetadata }),
  } as const;
  route(app, "get", `${path}/instances`, {
    ...instances,
    summary: "List what is pending, firing, silenced or inhibited",
    handle: (call) => readerOf(call).instances(call.params.alert, call.query),
  });
  route(app, "get", "/v1/clusters/{cluster}/instances", {
    ...instances,
    summary: "List the same of all alerts",
    handle: (call) => readerOf(call).instances(undefined, call.query),
  });
  addItemRoutes(app, {
    noun: "silence",
    path: "/v1/clusters/{cluster}/silences/{silence}",
    settings: silenceSettings,
    view: silenceView,
    ...clusterItem,
    needs: { read: "read", write: "write" },
    list: (call) => clusterOf(call).alerts.silences.views(),
    exists: ({ env, params }) => env.host.cluster?.alerts.silences.has(params.silence) ?? false,
    stored: (call) => clusterOf(call).alerts.silences.get(call.params.silence).record.value,
    read: (call) => clusterOf(call).alerts.silences.view(call.params.silence),
    check: ({ env, params }, body) => env.host.check.silence(params.silence, body),
    put: (call, body) => clusterOf(call).alerts.changeSilences((all) => all.put(call.params.silence, body)),
    delete: (call) => clusterOf(call).alerts.changeSilences((all) => all.delete(all.get(call.params.silence))),
  });
}
