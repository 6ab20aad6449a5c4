import { OpenAPIHono } from "@hono/zod-openapi";
import { methodNotAllowed } from "hono/method-not-allowed";
import { hasReason, messageOf } from "../../../src/kube/errors.ts";
import { report } from "../../base/platform.ts";
import { Refusal } from "../../base/refusal.ts";
import { isKubePath, toStatus } from "../kube/status.ts";
import { Problem } from "./problem.ts";

function toProblem(error: unknown): Problem {
  if (error instanceof Problem) return error;
  if (error instanceof Refusal) return Problem.of(error);
  if (hasReason(error, "StorageFull")) return new Problem(507, error.message);
  report("error", `a request failed: ${messageOf(error)}`);
  return new Problem(500, "the request failed inside Watchpost. Try again; the Worker's log has the cause.");
}

function noSuchRoute(): Response {
  return new Problem(404, "there is no such route. /openapi.json lists them.", { code: "NoSuchRoute" }).toResponse();
}

function wrongMethod(methods: string[]): Response {
  const allow = methods.join(", ");
  return new Problem(405, `this path takes ${allow}.`, { headers: { allow } }).toResponse();
}

/** An app whose every refusal and failure is a problem document, or under `/kube/` a `Status`. */
export function appWithProblems<Bindings extends object>(): OpenAPIHono<{ Bindings: Bindings }> {
  const app = new OpenAPIHono<{ Bindings: Bindings }>({ strict: false });
  app.onError((error, { req }) => (isKubePath(req.path) ? toStatus(toProblem(error)) : toProblem(error).toResponse()));
  app.notFound(noSuchRoute);
  app.use(methodNotAllowed({ app, onMethodNotAllowed: (_, methods) => wrongMethod(methods) }));
  return app;
}
