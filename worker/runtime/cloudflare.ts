import { systemClock } from "../../src/kube/clock.ts";
import { Isolate } from "../base/isolate.ts";
import { type Platform, report } from "../base/platform.ts";
import type { Env } from "../fleet/index.ts";
import { publicUrl } from "../settings/index.ts";
import { openReader } from "./body-reader.ts";
import { bindingFetch, cloudflareFetch, queueFetch } from "./cloudflare-fetch.ts";
import { relaysOf } from "./relay.ts";

const NETWORK = "WATCHPOST_NETWORK" satisfies keyof Env;

const isolate = new Isolate();
const hmacKeys = new WeakMap<Uint8Array, CryptoKey>();

async function hmacSha256(bytes: Uint8Array, data: Uint8Array): Promise<Uint8Array> {
  const key =
    hmacKeys.get(bytes) ??
    (await crypto.subtle.importKey("raw", bytes, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]));
  hmacKeys.set(bytes, key);
  return new Uint8Array(await crypto.subtle.sign("HMAC", key, data));
}

/** A mistake here costs messages their links, which is no reason to hold them back. */
function publicUrlOf({ WATCHPOST_PUBLIC_URL: given }: Env): string | undefined {
  if (!given) return undefined;
  const { data, error } = publicUrl.safeParse(String(given));
  if (error) report("error", `WATCHPOST_PUBLIC_URL ${error.issues[0]?.message}. Until then, messages have no links.`);
  return data;
}

/** The platform as a Durable Object has it. */
export function cloudflarePlatform({ storage, id }: DurableObjectState, env: Env): Platform {
  const { sql } = storage;
  const network = bindingFetch(env, NETWORK);
  return {
    sql: {
      exec: (query, params) => sql.exec(query, ...params).toArray(),
      transaction: (work) => storage.transactionSync(work),
      sizeBytes: () => sql.databaseSize,
    },
    clock: systemClock,
    random: Math.random,
    randomBytes: (length) => crypto.getRandomValues(new Uint8Array(length)),
    hmacSha256,
    fetch: network ?? cloudflareFetch,
    isCloudflare: !network,
    relay: relaysOf(env, id.toString()),
    // A cluster with a binding may have a private address, so the whole network is none.
    binding: (name) => (name === NETWORK ? undefined : bindingFetch(env, name)),
    queue: (name) => queueFetch(env, name),
    setAlarm: (time) =>
      void storage.setAlarm(time).catch(() => report("error", "cannot set the alarm; the watchdog will")),
    yield: () => scheduler.wait(0),
    report,
    isolate,
    allowPrivateUrls: String(env.WATCHPOST_ALLOW_PRIVATE_URLS).trim().toLowerCase() === "true",
    encryptionKey: env.WATCHPOST_ENCRYPTION_KEY && String(env.WATCHPOST_ENCRYPTION_KEY),
    publicUrl: publicUrlOf(env),
    openReader,
  };
}
