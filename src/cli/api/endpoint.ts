import { existsSync } from "node:fs";
import { join } from "node:path";
import { Api } from "../../api/index.ts";
import { isLoopback } from "../../kube/addresses.ts";
import { messageOf } from "../../kube/errors.ts";
import { readTextFile } from "../../node/text-file.ts";
import { DEFAULTS, TOKEN_FILE } from "../../serve/defaults.ts";
import { USER_AGENT } from "../../version.ts";
import { addressFrom, tokenFrom } from "./environment.ts";

interface Endpoint {
  /** With no trailing slash. */
  url: string;
  token: string;
}

/** The API as the command and `serve` call it. */
export function openApi({ url, token }: Endpoint = endpointFrom(process.env)): Api {
  return new Api({
    url,
    fetch(address, init) {
      const headers = { ...init.headers, authorization: `Bearer ${token}`, "user-agent": USER_AGENT };
      // A redirect would carry the credentials in a body to wherever it points.
      return fetch(address, { ...init, headers, redirect: "manual" });
    },
    noAnswer(error) {
      const remedy = isLoopback(url) ? 'Start it with "watchpost serve", or set' : "Check the network and";
      const cause = messageOf((error as Error).cause ?? error);
      return `cannot reach Watchpost at ${url}: ${cause}. ${remedy} WATCHPOST_URL.`;
    },
    notWatchpost({ status, headers }) {
      const server = headers.get("server")?.slice(0, 100);
      const who = server ? `"${server}" at ${url}` : url;
      const remedy = "Check WATCHPOST_URL, and any proxy, firewall or login page in front of it.";
      return `${who} answered HTTP ${status}, and not as Watchpost does. ${remedy}`;
    },
    unauthorized: `${url} does not accept this token. Set WATCHPOST_TOKEN to the one that it runs with.`,
  });
}

/** Where Watchpost is. With nothing set, that is a `watchpost serve` that was started in this folder. */
export function endpointFrom(environment: NodeJS.ProcessEnv): Endpoint {
  const url = addressFrom(environment);
  const file = join(DEFAULTS.dataDir, TOKEN_FILE);
  const token =
    tokenFrom(environment, "TOKEN") ||
    tokenFrom(environment, "READ_TOKEN") ||
    (isLoopback(url) && existsSync(file) && readTextFile(file, "token file").trim());
  if (!token) {
    const remedy = 'Set it to the Worker\'s secret of that name, or to the token that "watchpost serve" showed.';
    throw new Error(`WATCHPOST_TOKEN is not set. ${remedy}`);
  }
  return { url, token };
}
