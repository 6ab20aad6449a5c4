import type { KubeClient } from "../../src/kube/client.ts";
import { notKubernetes } from "../../src/kube/errors.ts";

export interface Claims {
  namespace: string;
  name: string;
  audiences: string[];
  /** In milliseconds since the epoch. */
  issuedAt: number;
  expiresAt: number;
}

/** Reads a ServiceAccount token that expires. It is not verified: the API server does that. */
export function readClaims(token: string | undefined): Claims | undefined {
  try {
    const { sub, aud, iat, exp } = JSON.parse(atob((token?.split(".")[1] ?? "").replace(/-/g, "+").replace(/_/g, "/")));
    const [, namespace, name] = /^system:serviceaccount:([^:]+):([^:]+)$/.exec(sub) ?? [];
    if (!namespace || !name || typeof iat !== "number" || typeof exp !== "number") return undefined;
    return { namespace, name, audiences: [aud ?? []].flat(), issuedAt: iat * 1000, expiresAt: exp * 1000 };
  } catch {
    return undefined;
  }
}

/** Half its life: what remains is how long Watchpost or the cluster can be down without harm. */
export function renewalTime({ issuedAt, expiresAt }: Claims): number {
  return (issuedAt + expiresAt) / 2;
}

/** Asks for a token like the one that `claims` came from. */
export async function requestToken(client: KubeClient, claims: Claims, signal: AbortSignal): Promise<string> {
  const { namespace, name, audiences, issuedAt, expiresAt } = claims;
  const action = `renew the token of ServiceAccount ${namespace}/${name}`;
  const spec = { audiences, expirationSeconds: Math.max(600, Math.round((expiresAt - issuedAt) / 1000)) };
  const { status } = await client.json<{ status?: { token?: string } }>({
    action,
    method: "POST",
    path: `/api/v1/namespaces/${encodeURIComponent(namespace)}/serviceaccounts/${encodeURIComponent(name)}/token`,
    body: { apiVersion: "authentication.k8s.io/v1", kind: "TokenRequest", spec },
    signal,
  });
  if (!status?.token) throw notKubernetes(action);
  return status.token;
}
