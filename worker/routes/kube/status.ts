import { z } from "@hono/zod-openapi";
import { kubeStatusOf } from "../../query/index.ts";
import type { Problem } from "../http/problem.ts";

export const kubeStatus = z
  .object({ kind: z.literal("Status"), status: z.string(), message: z.string(), reason: z.string(), code: z.int() })
  .meta({ id: "KubernetesStatus" });

/** The reasons that are not the HTTP title without its spaces. */
const REASONS: Record<number, string> = {
  410: "Expired",
  413: "RequestEntityTooLarge",
  500: "InternalError",
  504: "Timeout",
};
/** `kubectl describe` hides these refusals and prints `Events: <none>`, but it shows a warning. */
const WARNED = [403, 500, 503];

export function isKubePath(path: string): boolean {
  return /^\/v1\/clusters\/[^/]+(\/at\/[^/]+)?\/kube(\/|$)/.test(path);
}

/** A refusal as the `Status` that Kubernetes clients read. */
export async function toStatus(problem: Problem): Promise<Response> {
  const { status: code, message } = problem;
  const warning = `299 - ${JSON.stringify(message.slice(0, 500).replace(/[^ -~]/g, "?"))}`;
  const headers = WARNED.includes(code) ? { ...problem.headers, warning } : problem.headers;
  const { title } = await problem.toResponse().json<{ title: string }>();
  const reason = REASONS[code] ?? title.replaceAll(" ", "");
  return Response.json(kubeStatusOf(code, reason, message), { status: code, headers });
}
