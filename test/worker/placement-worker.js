// The Worker, with the location hints that it gave at /hints. Local workerd places nothing, so only the asking shows.
import worker from "../../worker/index.ts";

export { ClusterObject, DirectoryObject, RelayObject } from "../../worker/index.ts";

const hints = {};

export default {
  ...worker,
  fetch(request, env, ctx) {
    if (new URL(request.url).pathname === "/hints") return Response.json(hints);
    const getByName = (name, options) => {
      hints[name] ??= options?.locationHint ?? "none";
      return env.CLUSTERS.getByName(name, options);
    };
    return worker.fetch(request, { ...env, CLUSTERS: { getByName } }, ctx);
  },
};
