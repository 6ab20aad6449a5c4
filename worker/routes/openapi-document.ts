/** The routes of the front door and those of a cluster's object, as one API. This runs when the Worker is bundled. */
import { OpenAPIHono } from "@hono/zod-openapi";
import { app } from "./app.ts";
import { clusterApp } from "./cluster-app.ts";

const all = new OpenAPIHono().route("/", app).route("/", clusterApp);
all.openAPIRegistry.registerComponent("securitySchemes", "token", { type: "http", scheme: "bearer" });
const info = { title: "Watchpost", version: "1", license: { name: "Apache-2.0", identifier: "Apache-2.0" } };

export default JSON.stringify(all.getOpenAPI31Document({ openapi: "3.1.0", info, security: [{ token: [] }] }));
