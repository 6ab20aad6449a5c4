// The Worker under Cloudflare's limits, as it is deployed with a wrangler.toml that lacks the relays' binding.
import worker, { ClusterObject as Bound } from "../support/strict/entry.ts";

export { DirectoryObject, RelayObject } from "../support/strict/entry.ts";

const unbound = (env) => ({ ...env, RELAYS: undefined });

export class ClusterObject extends Bound {
  constructor(ctx, env) {
    super(ctx, unbound(env));
  }
}

export default {
  fetch: (request, env, ctx) => worker.fetch(request, unbound(env), ctx),
  scheduled: (controller, env, ctx) => worker.scheduled(controller, unbound(env), ctx),
};
