// Checks a kubeconfig's cluster and user, and puts them in client-node's shape. No message quotes a credential.
import { dirname, resolve } from "node:path";
import type { Cluster, User } from "@kubernetes/client-node";
import { isRecord } from "../../kube/json.ts";
import { readTextFile } from "../text-file.ts";
import type { Entry } from "./parse.ts";

/** With the fields that client-node's user has no place for. */
export interface FileUser extends User {
  tokenFile?: string | undefined;
  /** Headers, each with its values. */
  impersonation?: Record<string, string[]>;
}

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

export function toCluster(name: string, entry: Entry): Cluster {
  const address = text(entry, "server") ?? "";
  const server = URL.parse(address.includes("://") ? address : `https://${address}`);
  if (!server || !/^https?:$/.test(server.protocol) || server.username || server.password) {
    throw invalid(entry, "server", "must be a URL such as https://example.com:6443, with no user or password");
  }
  const insecure = flag(entry, "insecure-skip-tls-verify");
  const plain = server.protocol === "http:";
  if (plain && !insecure && !LOOPBACK.test(server.hostname)) {
    throw invalid(entry, "server", "is plain HTTP to another machine. Use https, or set insecure-skip-tls-verify");
  }
  const proxyUrl = text(entry, "proxy-url");
  if (proxyUrl && !/^(https?|socks\w+):$/.test(URL.parse(proxyUrl)?.protocol ?? "")) {
    throw invalid(entry, "proxy-url", "must be an http, https or socks5 URL");
  }
  return {
    name,
    server: (server.origin + server.pathname).replace(/\/+$/, ""),
    caData: pem(entry, "certificate-authority"),
    // client-node allows plain HTTP only with this set.
    skipTLSVerify: insecure || plain,
    tlsServerName: text(entry, "tls-server-name"),
    proxyUrl,
  };
}

/** `cluster` is the one that the user logs in to. */
export function toUser(name: string, entry: Entry, cluster: Entry): FileUser {
  const token = text(entry, "token");
  if (token === "REDACTED") throw redacted(entry, "token");
  const tokenFile = path(entry, "tokenFile") ?? path(entry, "token-file");
  const certData = pem(entry, "client-certificate");
  const keyData = pem(entry, "client-key");
  if (certData && !keyData) throw invalid(entry, "client-key", "is missing, and the client certificate needs it");
  return {
    name,
    token,
    tokenFile,
    authProvider: entry.fields["auth-provider"],
    exec: execPlugin(entry, cluster),
    certData,
    keyData,
    username: text(entry, "username"),
    // Spaces around it may be part of it.
    password: text(entry, "password") && String(entry.fields.password).replace(/\n$/, ""),
    impersonateUser: text(entry, "as"),
    impersonation: impersonation(entry),
  };
}

/** A header is bytes, and the server reads them as UTF-8. */
export const headerValue = (value: string): string => Buffer.from(value).toString("latin1");

function impersonation(entry: Entry): Record<string, string[]> {
  const extra = entry.fields["as-user-extra"] ?? {};
  if (!isRecord(extra)) throw invalid(entry, "as-user-extra", "must map each key to a list of values");
  const given: [field: string, header: string, values: unknown][] = [
    ["as-uid", "Uid", text(entry, "as-uid")],
    ["as-groups", "Group", entry.fields["as-groups"]],
    ...Object.entries(extra).map(([key, values]): (typeof given)[0] => {
      const escaped = encodeURIComponent(key).replaceAll("(", "%28").replaceAll(")", "%29");
      return ["as-user-extra", `Extra-${escaped}`, values];
    }),
  ];
  const headers = given.flatMap(([field, header, values]) => {
    const list = [values ?? []].flat();
    if (list.length === 0) return [];
    if (!text(entry, "as")) throw invalid(entry, field, 'needs "as", the user to impersonate');
    if (list.some((value) => typeof value === "object")) throw invalid(entry, field, "must be a list of text");
    return [[`Impersonate-${header}`, list.map((value) => headerValue(String(value)))]];
  });
  return Object.fromEntries(headers);
}

function execPlugin(entry: Entry, cluster: Entry): object | undefined {
  const { exec } = entry.fields;
  if (!isRecord(exec)) return undefined;
  const plugin = { file: entry.file, fields: exec };
  const command = text(plugin, "command");
  if (!command) throw invalid(entry, "exec", "has no command");
  // Plugins read the protocol's version from this variable, which client-node does not set.
  const spec = { interactive: false, cluster: flag(plugin, "provideClusterInfo") ? clusterInfo(cluster) : undefined };
  const info = JSON.stringify({ apiVersion: exec.apiVersion, kind: "ExecCredential", spec });
  return {
    ...exec,
    command: /[/\\]/.test(command) ? path(plugin, "command") : command,
    args: Array.isArray(exec.args) ? exec.args.map(String) : [],
    env: [...(Array.isArray(exec.env) ? exec.env : []), { name: "KUBERNETES_EXEC_INFO", value: info }],
  };
}

function clusterInfo(entry: Entry): object {
  const { server, tlsServerName, caData, proxyUrl } = toCluster("", entry);
  const extensions = Array.isArray(entry.fields.extensions) ? entry.fields.extensions.filter(isRecord) : [];
  return {
    server,
    "tls-server-name": tlsServerName,
    "insecure-skip-tls-verify": flag(entry, "insecure-skip-tls-verify") || undefined,
    "certificate-authority-data": caData,
    "proxy-url": proxyUrl,
    "disable-compression": flag(entry, "disable-compression") || undefined,
    config: extensions.find(({ name }) => name === "client.authentication.k8s.io/exec")?.extension ?? null,
  };
}

/** The PEM of `field-data`, or else of the file that `field` names, as base64. */
function pem(entry: Entry, field: string): string | undefined {
  const data = text(entry, `${field}-data`);
  if (data === "DATA+OMITTED" || data === "REDACTED") throw redacted(entry, `${field}-data`);
  const file = path(entry, field);
  const content = data ? Buffer.from(data, "base64").toString() : file && readTextFile(file, field);
  if (content === undefined) return undefined;
  if (!/-----BEGIN [\s\S]+-----END /.test(content)) {
    throw data
      ? invalid(entry, `${field}-data`, "is not the base64 of a whole PEM file")
      : invalid(entry, field, "is not a PEM file");
  }
  return Buffer.from(content).toString("base64");
}

function path(entry: Entry, field: string): string | undefined {
  const value = text(entry, field);
  return value && resolve(dirname(entry.file), value);
}

function text(entry: Entry, field: string): string | undefined {
  const value = entry.fields[field] ?? "";
  if (typeof value === "object") throw invalid(entry, field, "must be text");
  return String(value).trim() || undefined;
}

function flag(entry: Entry, field: string): boolean {
  return /^(true|yes|on)$/i.test(text(entry, field) ?? "");
}

function redacted(entry: Entry, field: string): Error {
  return invalid(entry, field, 'is a placeholder. Save the file with "kubectl config view --raw"');
}

function invalid({ file }: Entry, field: string, problem: string): Error {
  return new Error(`"${field}" in the kubeconfig ${file} ${problem}.`);
}
