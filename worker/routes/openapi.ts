import { type OpenAPIHono, z } from "@hono/zod-openapi";
import type { Env } from "../fleet/index.ts";
import { jsonText } from "./http/responses.ts";
import { route } from "./http/route.ts";

/** scripts/bundle-worker.js fills it in. To build it takes more CPU time than the free plan gives a request. */
declare const OPENAPI_DOCUMENT: string;

export function addOpenApiRoute(front: OpenAPIHono<{ Bindings: Env }>): void {
  route(front, "get", "/openapi.json", {
    summary: "Read this document",
    needs: "nothing",
    answer: z.looseObject({}),
    handle: () => jsonText(OPENAPI_DOCUMENT),
  });
}
