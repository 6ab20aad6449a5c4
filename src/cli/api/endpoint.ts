import { existsSync } from "node:fs";
import { join } from "node:path";
import { readTextFile } from "../../node/text-file.ts";
import { DEFAULTS, TOKEN_FILE } from "../../serve/defaults.ts";

export interface Endpoint {
  /** With no trailing slash. */
  url: string;
  token: string;
}

export function isLoopback(url: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(URL.parse(url)?.hostname ?? "");
}

/** Where Watchpost is. With nothing set, that is a `watchpost serve` that was started in this folder. */
export function endpointFrom(environment: NodeJS.ProcessEnv): Endpoint {
  const [address, full, readOnly] = ["URL", "TOKEN", "READ_TOKEN"].map((name) =>
    // cmd.exe and some .env loaders keep the quotes.
    environment[`WATCHPOST_${name}`]?.trim().replace(/^(["'])(.*)\1$/, "$2"),
  );
  const url = address ? parseAddress(address) : `http://${DEFAULTS.host}:${DEFAULTS.port}`;
  const file = join(DEFAULTS.dataDir, TOKEN_FILE);
  const token = full || readOnly || (isLoopback(url) && existsSync(file) && readTextFile(file, "token file").trim());
  if (!token) {
    const remedy = 'Set it to the Worker\'s secret of that name, or to the token that "watchpost serve" showed.';
    throw new Error(`WATCHPOST_TOKEN is not set. ${remedy}`);
  }
  // `fetch` would refuse this too, and quote the token in its error.
  if (/[^ -~]/.test(token))
    throw new Error("WATCHPOST_TOKEN has a line break or another stray character. Copy it again.");
  return { url, token };
}

function parseAddress(address: string): string {
  const scheme = address.includes("://") ? "" : isLoopback(`http://${address}`) ? "http://" : "https://";
  const url = URL.parse(scheme + address);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw new Error(
      "WATCHPOST_URL must be a URL such as https://watchpost.example.workers.dev, with no password in it.",
    );
  }
  return (url.origin + url.pathname).replace(/(\/v1)?\/*$/, "");
}
