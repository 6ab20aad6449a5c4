// The Worker, with a count at /parses of the large texts that it has parsed. Local workerd runs the Worker and its
// objects in one isolate, so they share the count.
import worker from "../../worker/index.ts";

export { ClusterObject, DirectoryObject, RelayObject } from "../../worker/index.ts";

const LARGE = 100_000;
const { parse } = JSON;
let parses = 0;

JSON.parse = (text, reviver) => {
  if (text?.length > LARGE) parses++;
  return parse(text, reviver);
};

export default {
  ...worker,
  fetch: (request, env, ctx) =>
    new URL(request.url).pathname === "/parses" ? Response.json(parses) : worker.fetch(request, env, ctx),
};
