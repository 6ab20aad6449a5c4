import type { ClusterRequest } from "./request.ts";

export interface ServiceAccountOptions {
  /** It is made in `default`, so the audit log calls it `system:serviceaccount:default:NAME`. */
  name: string;
  rules: { apiGroups: string[]; resources: string[]; verbs: string[]; resourceNames?: string[] }[];
  /** Grant the rules by a Role in each of these existing namespaces, and nothing cluster-wide. */
  namespaces?: string[];
}

const RBAC = "/apis/rbac.authorization.k8s.io/v1";

/** Makes a ServiceAccount with these rights, or replaces the rules of one, and gives a new token for it. */
export async function serviceAccountToken(request: ClusterRequest, options: ServiceAccountOptions): Promise<string> {
  const { name, rules, namespaces } = options;
  const upsert = (collection: string, content: object) =>
    request("POST", collection, { metadata: { name }, ...content }).catch((error) => {
      if (error.status !== 409) throw error;
      return request("PATCH", `${collection}/${name}`, content);
    });

  const accounts = "/api/v1/namespaces/default/serviceaccounts";
  await upsert(accounts, {});
  for (const namespace of namespaces ?? [undefined]) {
    const prefix = namespace ? `${RBAC}/namespaces/${namespace}/` : `${RBAC}/cluster`;
    await upsert(`${prefix}roles`, { rules });
    await upsert(`${prefix}rolebindings`, {
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: namespace ? "Role" : "ClusterRole", name },
      subjects: [{ kind: "ServiceAccount", namespace: "default", name }],
    });
    await untilGranted(request, options, namespace);
  }
  const spec = { expirationSeconds: 86_400 };
  return (await request<{ status: { token: string } }>("POST", `${accounts}/${name}/token`, { spec })).status.token;
}

/** The authorizer reads from a cache, so a new right takes a moment to hold. */
async function untilGranted(request: ClusterRequest, options: ServiceAccountOptions, namespace?: string) {
  const rule = options.rules.at(-1);
  if (!rule) return;
  const [resource, subresource] = rule.resources[0]?.split("/") ?? [];
  const target = { namespace, group: rule.apiGroups[0], resource, subresource, name: rule.resourceNames?.[0] };
  const spec = {
    user: `system:serviceaccount:default:${options.name}`,
    resourceAttributes: { ...target, verb: rule.verbs[0] },
  };
  for (let attempt = 0; attempt < 500; attempt++) {
    const path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
    if ((await request<{ status: { allowed: boolean } }>("POST", path, { spec })).status.allowed) return;
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  throw new Error(`The rules of ServiceAccount "${options.name}" did not take effect.`);
}
