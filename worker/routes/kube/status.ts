import { z } from "@hono/zod-openapi";
import type { Problem } from "../../problem.ts";

export const kubeStatus = z
  .object({ kind: z.literal("Status"), status: z.string(), message: z.string(), reason: z.string(), code: z.int() })
  .meta({ id: "KubernetesStatus" });

/** The reasons that are not the HTTP title without its spaces. */
const REASONS: Record<number, string> = { 410: "Expired", 413: "RequestEntityTooLarge", 500: "InternalError" };

export function isKubePath(path: string): boolean {
  return /^\/v1\/clusters\/[^/]+\/kube(\/|$)/.test(path);
}

/** A refusal as the `Status` that Kubernetes clients read. */
export async function toStatus(problem: Problem): Promise<Response> {
  const { status: code, message, headers } = problem;
  const { title } = await problem.toResponse().json<{ title: string }>();
  const failure = { status: "Failure", message, reason: REASONS[code] ?? title.replaceAll(" ", ""), code };
  return Response.json({ kind: "Status", apiVersion: "v1", metadata: {}, ...failure }, { status: code, headers });
}
