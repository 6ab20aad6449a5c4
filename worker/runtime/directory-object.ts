import { DurableObject } from "cloudflare:workers";

const PREFIX = "cluster/";

/** Knows the clusters' names. No event or query passes through it, so it mostly sleeps. */
export class DirectoryObject extends DurableObject {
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
}
