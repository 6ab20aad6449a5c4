import { z } from "@hono/zod-openapi";

export const kubeStatus = z
  .object({ kind: z.literal("Status"), status: z.string(), message: z.string(), reason: z.string(), code: z.int() })
  .meta({ id: "KubernetesStatus" });

/** The reasons that are not the HTTP title without its spaces. */
const REASONS: Record<number, string> = { 410: "Expired", 413: "RequestEntityTooLarge", 500: "InternalError" };

export function isKubePath(path: string): boolean {
  return /^\/v1\/clusters\/[^/]+\/kube(\/|$)/.test(path);
}

/** Turns a problem document into the `Status` that Kubernetes clients read. Any other response stays as it is. */
export async function toStatus(response: Response): Promise<Response> {
  if (response.headers.get("content-type") !== "application/problem+json") return response;
  const { title, detail } = await response.json<{ title: string; detail: string }>();
  const code = response.status;
  const headers = new Headers(response.headers);
  headers.delete("content-length");
  headers.set("content-type", "application/json");
  const failure = { status: "Failure", message: detail, reason: REASONS[code] ?? title.replaceAll(" ", ""), code };
  return Response.json({ kind: "Status", apiVersion: "v1", metadata: {}, ...failure }, { status: code, headers });
}
