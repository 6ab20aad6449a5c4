import { readFile } from "node:fs/promises";

/** One request, as the API server's audit log has it. */
export interface AuditEntry {
  user: string;
  /** `get`, `list`, `watch`, `create`, `patch`... */
  verb: string;
  resource: string | undefined;
  namespace: string | undefined;
  /** The path and query. */
  uri: string;
  code: number | undefined;
}

export type AuditFilter = Partial<AuditEntry>;

export const AUDIT_POLICY = JSON.stringify({
  apiVersion: "audit.k8s.io/v1",
  kind: "Policy",
  omitStages: ["RequestReceived"],
  rules: [{ level: "None", users: ["system:apiserver"] }, { level: "Metadata" }],
});

/** The answered requests that match every field of `filter`, oldest first. */
export async function readAuditLog(file: string, filter: AuditFilter = {}): Promise<AuditEntry[]> {
  // A watch is logged when it starts and again when it ends, under one id.
  const entries = new Map<string, AuditEntry>();
  for (const line of (await readFile(file, "utf8")).split("\n").slice(0, -1)) {
    const event = JSON.parse(line);
    entries.set(event.auditID, {
      user: event.user.username,
      verb: event.verb,
      resource: event.objectRef?.resource,
      namespace: event.objectRef?.namespace,
      uri: event.requestURI,
      code: event.responseStatus?.code,
    });
  }
  const fields = Object.keys(filter) as (keyof AuditEntry)[];
  return [...entries.values()].filter((entry) => fields.every((field) => entry[field] === filter[field]));
}
