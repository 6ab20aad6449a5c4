/** Making, changing and revoking tokens. */
import { Refusal } from "../base/refusal.ts";
import { parseSettings, type TokenSettings, type TokenView, tokenSettings } from "../settings/index.ts";
import { directoryOf, type Env } from "./env.ts";
import { forgetTokens } from "./token-cache.ts";
import type { TokenEntry } from "./token-store.ts";

const MAX_TOKENS = 1000;

export function isExpired({ expiresAt }: TokenSettings): boolean {
  return expiresAt !== undefined && Date.parse(expiresAt) <= Date.now();
}

/** By name. */
export async function listTokens(env: Env): Promise<TokenView[]> {
  return (await directoryOf(env).tokens()).records.map(({ name, settings, createdAt }) => ({
    name,
    ...settings,
    status: { phase: isExpired(settings) ? "expired" : "active", createdAt: new Date(createdAt).toISOString() },
  }));
}

export async function getToken(env: Env, name: string): Promise<TokenView> {
  const token = (await listTokens(env)).find((each) => each.name === name);
  if (!token) throw missing(name);
  return token;
}

/** Returns the settings that `putToken` would store, or throws what it would. */
export async function checkToken(env: Env, name: string, body: unknown): Promise<TokenSettings> {
  const settings = parseSettings(tokenSettings, body);
  const others = (await listTokens(env)).filter((each) => each.name !== name);
  if (others.length < MAX_TOKENS) return settings;
  throw new Refusal("invalid", `there are at most ${MAX_TOKENS} tokens. Revoke one first.`);
}

/** Returns the token, if it is new. One that exists keeps its value. */
export async function putToken(env: Env, name: string, body: unknown): Promise<string | undefined> {
  const settings = await checkToken(env, name, body);
  return directoryOf(env).putToken(name, settings).finally(forgetTokens);
}

export async function deleteToken(env: Env, name: string): Promise<void> {
  if (!(await directoryOf(env).deleteToken(name).finally(forgetTokens))) throw missing(name);
}

/**
 * Returns the names of the tokens that stay out, since they were revoked. A token that has the name of another takes
 * its place only with `force`.
 */
export async function restoreTokens(
  env: Env,
  entries: TokenEntry[],
  how: { force: boolean; dryRun: boolean },
): Promise<string[]> {
  const directory = directoryOf(env);
  const present = (await directory.tokens()).records;
  const revoked = await directory.revokedAmong(entries.filter((entry) => "name" in entry));
  const wanted = entries.filter((entry) => !("name" in entry && revoked.includes(entry.name)));
  const records = wanted.filter((entry) => "name" in entry);
  const rival = records.find(({ name, hash }) => present.some((each) => each.name === name && each.hash !== hash));
  if (rival && !how.force)
    throw new Refusal("conflict", `there is another token "${rival.name}". Revoke it, or restore with --force.`);
  if (new Set([...present, ...records].map(({ name }) => name)).size > MAX_TOKENS) {
    throw new Refusal("invalid", `there are at most ${MAX_TOKENS} tokens. Revoke some first.`);
  }
  if (!how.dryRun) await directory.restoreTokens(wanted).finally(forgetTokens);
  return revoked;
}

function missing(name: string): Refusal {
  return new Refusal("missing", `there is no token "${name}". Check the name, or add it.`);
}
