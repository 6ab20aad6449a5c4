import { type Env, watchdog } from "./fleet/index.ts";
import { app } from "./routes/index.ts";

export { ClusterObject } from "./runtime/cluster-object.ts";
export { DirectoryObject } from "./runtime/directory-object.ts";

export default {
  fetch: app.fetch,
  scheduled: (_controller, env) => watchdog(env),
} satisfies ExportedHandler<Env>;
