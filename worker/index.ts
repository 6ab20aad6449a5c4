import { watchdog } from "./cluster/fleet.ts";
import type { Env } from "./env.ts";
import { app } from "./routes/app.ts";

export { ClusterObject } from "./cluster/cluster-object.ts";
export { DirectoryObject } from "./cluster/directory-object.ts";

export default {
  fetch: app.fetch,
  scheduled: (_controller, env) => watchdog(env),
} satisfies ExportedHandler<Env>;
