/** The variables that say where Watchpost is, and how to sign in to it. */
import { isLoopback, isPrivate } from "../../kube/addresses.ts";
import { DEFAULTS } from "../../serve/defaults.ts";

/** cmd.exe and some .env loaders keep the quotes. */
function read(environment: NodeJS.ProcessEnv, name: string): string | undefined {
  return environment[`WATCHPOST_${name}`]?.trim().replace(/^(["'])(.*)\1$/, "$2");
}

/** With nothing set, that of `watchpost serve` on this machine. */
export function addressFrom(environment: NodeJS.ProcessEnv): string {
  const address = read(environment, "URL");
  return address ? parseAddress(address, "WATCHPOST_URL") : `http://${DEFAULTS.host}:${DEFAULTS.port}`;
}

export function tokenFrom(environment: NodeJS.ProcessEnv, name: string): string | undefined {
  const token = read(environment, name);
  // `fetch` would refuse this too, and quote the token in its error.
  if (!token || !/[^ -~]/.test(token)) return token;
  throw new Error(`WATCHPOST_${name} has a line break or another stray character. Copy it again.`);
}

/** Gives it with no trailing slash. */
export function parseAddress(address: string, role: string): string {
  const scheme = address.includes("://") ? "" : isLoopback(`http://${address}`) ? "http://" : "https://";
  const url = URL.parse(scheme + address);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw new Error(`${role} must be a URL such as https://watchpost.example.workers.dev, with no password in it.`);
  }
  return (url.origin + url.pathname).replace(/(\/v1)?\/*$/, "");
}

/** Throws for a URL that would carry a token and a cluster's objects across the Internet as plain text. */
export function requireProtected(url: string, role: string): void {
  const { protocol, hostname } = new URL(url);
  if (protocol === "https:" || isPrivate(hostname)) return;
  throw new Error(`${role} is plain http to ${hostname}, which is not a private address. Use https.`);
}
