import { drain, type Env, watchdog } from "./fleet/index.ts";
import { app } from "./routes/index.ts";

export { ClusterObject } from "./runtime/cluster-object.ts";
export { DirectoryObject } from "./runtime/directory-object.ts";
export { RelayObject } from "./runtime/relay.ts";

export default {
  fetch: app.fetch,
  // No schedule has this name. It is how `watchpost serve` announces its exit, by a way that no request can take.
  scheduled: ({ cron }, env) => (cron === "exit" ? drain(env) : watchdog(env)),
} satisfies ExportedHandler<Env>;
