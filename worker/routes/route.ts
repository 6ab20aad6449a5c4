import { type OpenAPIHono, type RouteConfig, z } from "@hono/zod-openapi";
import type { Context, Env as HonoEnv } from "hono";
import { Problem } from "../problem.ts";
import { dnsLabel, fieldErrors } from "../settings/fields.ts";

export interface Route<Query extends z.ZodObject> {
  method: "get" | "put" | "patch" | "post" | "delete";
  /** With `{name}` for each parameter. */
  path: string;
  summary: string;
  query?: Query;
  /** For the OpenAPI text. Settings are validated where they meet the stored ones. */
  body?: z.ZodType;
  /** For each status, the JSON schema, or the media types of another format, or null for no body. */
  answers: Record<number, z.ZodType | Record<string, z.ZodType> | null>;
}

export interface Input<Query> {
  params: Record<"cluster" | "watch" | "webhook" | "namespace" | "name", string>;
  query: Query;
}

const NAMES = z.object({ cluster: dnsLabel, watch: dnsLabel, webhook: dnsLabel }).partial();
const problem = z.object({ title: z.string(), status: z.int(), detail: z.string() }).meta({ id: "Problem" });

export function listOf(item: z.ZodType): z.ZodObject {
  return z.object({ items: z.array(item) });
}

export function validate<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  throw Problem.ofFields(fieldErrors(result.error));
}

/** Adds a route, and its description for OpenAPI, from one declaration. */
export function route<E extends HonoEnv, Query extends z.ZodObject = z.ZodObject<Record<never, never>>>(
  app: OpenAPIHono<E>,
  declared: Route<Query>,
  handle: (c: Context<E>, input: Input<z.output<Query>>) => Response | Promise<Response>,
): void {
  const { method, path, query } = declared;
  app.openAPIRegistry.registerPath(describe(declared));
  app.on(method, path.replace(/\{(\w+)\}/g, ":$1"), (c) => {
    const params = c.req.param() as Input<unknown>["params"];
    validate(NAMES, params);
    // A parameter that is empty counts as left out, and one that is repeated as a list.
    const given = Object.entries(c.req.queries()).map(([name, values]) => [name, values?.join() || undefined]);
    const parsed = query ? validate(query, Object.fromEntries(given)) : {};
    return handle(c, { params, query: parsed as z.output<Query> });
  });
}

function describe({ method, path, summary, query, body, answers }: Route<z.ZodObject>): RouteConfig {
  const names = [...path.matchAll(/\{(\w+)\}/g)].map(([, name = ""]) => [
    name,
    name in NAMES.shape ? dnsLabel : z.string(),
  ]);
  const responses: RouteConfig["responses"] = {
    default: { description: "A refusal or failure", content: { "application/problem+json": { schema: problem } } },
  };
  for (const [status, answer] of Object.entries(answers)) {
    const byType = answer instanceof z.ZodType ? { "application/json": answer } : answer;
    const content = byType && Object.fromEntries(Object.entries(byType).map(([type, schema]) => [type, { schema }]));
    responses[status] = { description: status === "201" ? "Created" : "Success", content: content ?? undefined };
  }
  const bodyType = method === "patch" ? "application/merge-patch+json" : "application/json";
  const request = {
    params: z.object(Object.fromEntries(names)),
    query,
    body: body && { required: true, content: { [bodyType]: { schema: body } } },
  };
  return { method, path, summary, request, responses };
}
