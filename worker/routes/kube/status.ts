import { z } from "@hono/zod-openapi";

export const kubeStatus = z
  .object({ kind: z.literal("Status"), status: z.string(), message: z.string(), reason: z.string(), code: z.int() })
  .meta({ id: "KubernetesStatus" });

const REASONS: Record<number, string> = {
  400: "BadRequest",
  401: "Unauthorized",
  403: "Forbidden",
  404: "NotFound",
  405: "MethodNotAllowed",
  410: "Expired",
  413: "RequestEntityTooLarge",
  503: "ServiceUnavailable",
};

export function isKubePath(path: string): boolean {
  return /^\/v1\/clusters\/[^/]+\/kube(\/|$)/.test(path);
}

/** Turns a problem document into the `Status` that Kubernetes clients read. Any other response stays as it is. */
export async function toStatus(response: Response): Promise<Response> {
  if (response.headers.get("content-type") !== "application/problem+json") return response;
  const { detail } = await response.json<{ detail: string }>();
  const code = response.status;
  const headers = new Headers(response.headers);
  headers.delete("content-length");
  headers.set("content-type", "application/json");
  const failure = { status: "Failure", message: detail, reason: REASONS[code] ?? "InternalError", code };
  return Response.json({ kind: "Status", apiVersion: "v1", metadata: {}, ...failure }, { status: code, headers });
}
