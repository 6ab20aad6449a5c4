import type { RequestOptions } from "node:https";
import type { KubeConfig } from "@kubernetes/client-node";
import { readTextFile } from "../text-file.ts";
import { type FileUser, headerValue } from "./entries.ts";

const TLS_FIELDS = ["ca", "cert", "key", "pfx", "passphrase", "rejectUnauthorized", "servername"] as const;

export type Tls = Pick<RequestOptions, (typeof TLS_FIELDS)[number]>;

export interface Credentials {
  headers: Record<string, string>;
  /** More headers, whose values must each have a line of their own. */
  impersonation: Record<string, string[]>;
  tls: Tls;
  /** Changes when the certificates do, and so when connections have to be made anew. */
  tlsIdentity: string;
}

/** The current user's credentials as of now. client-node runs an exec plugin again when its answer expires. */
export async function resolveCredentials(config: KubeConfig): Promise<Credentials> {
  const user: FileUser | null = config.getCurrentUser();
  const options: RequestOptions = {};
  try {
    await config.applyToHTTPSOptions(options);
  } catch (error) {
    throw new Error(`cannot get the credentials of user "${user?.name}": ${describe(error as Error)}`);
  }

  const headers = { ...options.headers } as Record<string, string>;
  if (user?.impersonateUser) headers["Impersonate-User"] = headerValue(user.impersonateUser);
  if (options.auth) headers.Authorization ??= `Basic ${Buffer.from(options.auth).toString("base64")}`;
  const token = user && tokenFromFile(user);
  if (token) headers.Authorization = `Bearer ${token}`;
  // `Headers` would refuse this too, and quote the token in its error.
  if (/[^ -~]/.test(headers.Authorization?.trim() ?? "")) {
    throw new Error(`the token of user "${user?.name}" has a line break or another stray character. Copy it again.`);
  }
  const tls = Object.fromEntries(
    TLS_FIELDS.map((field) => [field, options[field]]).filter(([, value]) => value !== undefined),
  );
  return { headers, impersonation: user?.impersonation ?? {}, tls, tlsIdentity: [tls.ca, tls.cert, tls.key].join() };
}

/** Read each time, since client-node would go on sending the old token for a minute after the file is rotated. */
function tokenFromFile({ token, tokenFile, authProvider }: FileUser): string | undefined {
  const file = tokenFile ?? authProvider?.config?.tokenFile;
  try {
    return file && readTextFile(file, "token file").trim();
  } catch (error) {
    // As in kubectl, a token beside the file stands in for it.
    if (!token) throw error;
    return token;
  }
}

function describe(error: NodeJS.ErrnoException): string {
  // A parse error quotes the plugin's output.
  if (error instanceof SyntaxError || error instanceof TypeError) return "its plugin did not print an ExecCredential.";
  if (error.code === "ENOENT" && error.syscall?.startsWith("spawn")) {
    return `its exec plugin "${error.path}" was not found. Install it, or put it on PATH.`;
  }
  return error.message.trim() || "its exec plugin failed and gave no reason.";
}
