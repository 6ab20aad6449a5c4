import type { Fetch } from "../../src/kube/connection.ts";
import { isPublicIp } from "../settings/index.ts";

/** Cloudflare answers a request to an IP address itself, with a page that does not say why. */
export const cloudflareFetch: Fetch = async (url, init) => {
  const response = await fetch(url, init);
  if (response.status !== 403 || response.headers.get("content-type")?.includes("json") || !isPublicIp(url))
    return response;
  await response.body?.cancel();
  throw new Error("a Worker on Cloudflare cannot fetch an IP address. Give it a DNS name");
};
