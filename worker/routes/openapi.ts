import { OpenAPIHono } from "@hono/zod-openapi";
import type { Env } from "../env.ts";
import { clusterApp } from "./cluster-app.ts";

/** Describes the routes of the front door and those of a cluster's object as one API. */
export function openApiDocument(front: OpenAPIHono<{ Bindings: Env }>): object {
  const all = new OpenAPIHono().route("/", front).route("/", clusterApp);
  all.openAPIRegistry.registerComponent("securitySchemes", "token", { type: "http", scheme: "bearer" });
  const info = { title: "Watchpost", version: "1", license: { name: "Apache-2.0", identifier: "Apache-2.0" } };
  const document = all.getOpenAPI31Document({ openapi: "3.1.0", info, security: [{ token: [] }] });
  Object.assign(document.paths?.["/healthz"]?.get ?? {}, { security: [] });
  return document;
}
