import { DurableObject } from "cloudflare:workers";
import { type Env, type TokenEntry, type TokenRecord, TokenStore, type TokenTable } from "../fleet/index.ts";
import type { TokenSettings } from "../settings/index.ts";

const PREFIX = "cluster/";

/** The one object that knows the clusters' names and the tokens. No event or query passes through it, so it mostly sleeps. */
export class DirectoryObject extends DurableObject<Env> {
  readonly #tokens = new TokenStore(this.ctx.storage.kv);

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    const [anyCluster] = ctx.storage.kv.list({ prefix: PREFIX, limit: 1 });
    this.#tokens.beginNoting(anyCluster !== undefined);
  }

  add(name: string): void {
    this.ctx.storage.kv.put(PREFIX + name, true);
  }

  remove(name: string): void {
    this.ctx.storage.kv.delete(PREFIX + name);
  }

  /** In order. A name is added before its cluster is made, so after a crash one may lead nowhere. */
  names(): string[] {
    return [...this.ctx.storage.kv.list({ prefix: PREFIX })].map(([key]) => key.slice(PREFIX.length));
  }

  tokens(): TokenTable {
    return this.#tokens.read();
  }

  putToken(name: string, settings: TokenSettings): string | undefined {
    return this.#tokens.put(name, settings);
  }

  backUpTokens(): TokenEntry[] {
    return this.#tokens.backUp();
  }

  revokedAmong(records: TokenRecord[]): string[] {
    return this.#tokens.revokedAmong(records);
  }

  restoreTokens(entries: TokenEntry[]): void {
    this.#tokens.restore(entries);
  }

  touch(): void {
    this.ctx.storage.kv.put("touched", Date.now());
  }

  deleteToken(name: string): boolean {
    return this.#tokens.delete(name);
  }
}
