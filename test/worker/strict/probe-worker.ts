/** A Worker that runs into each limit on purpose. `POST /<object>/<method>` takes the arguments as a JSON list. */
import { DurableObject } from "cloudflare:workers";
import { strictHandlers, strictObject } from "../../support/strict/wrap.ts";

const outcome = (pending) =>
  pending.then(
    ({ status }) => status,
    ({ message }) => message,
  );

const probes = {
  sql: ({ storage }, _, statements) => statements.map((statement) => storage.sql.exec(...statement).toArray()).at(-1),
  async oneAtATime(_, env, url, count) {
    const outcomes = [];
    while (outcomes.length < count)
      outcomes.push(await outcome(outcomes.length % 2 ? env.BOUND.fetch(url) : fetch(url)));
    return outcomes;
  },
  atOnce: (_, __, url, count) => Promise.all(Array.from({ length: count }, () => outcome(fetch(url)))),
  async clock(_, __, url) {
    const read = () => [Date.now(), Date.parse(new Date().toISOString()), performance.now()];
    const before = read();
    let sum = 0;
    for (let n = 0; n < 5e7; n++) sum += Math.sqrt(n);
    const afterWork = read();
    await scheduler.wait(5);
    const afterTimer = read();
    await fetch(url);
    return { before, afterWork, afterTimer, afterFetch: read(), sum };
  },
  async timers(_, __, count) {
    for (let n = 0; n < count; n++) await scheduler.wait(0);
    return "survived";
  },
};

class Probe extends DurableObject {
  async fetch(request) {
    try {
      return Response.json(await probes[request.url.split("/").at(-1)](this.ctx, this.env, ...(await request.json())));
    } catch ({ message }) {
      return Response.json(message);
    }
  }
}

export const ClusterObject = strictObject(Probe);
export const DirectoryObject = strictObject(Probe);
export const RelayObject = strictObject(Probe);
export default strictHandlers({
  async fetch(request, env) {
    const { url, method, body } = request;
    const init = { method, body: body && (await request.text()) };
    return env.CLUSTERS.getByName(url.split("/").at(-2))
      .fetch(url, init)
      .catch(({ message }) => Response.json(message));
  },
  scheduled() {},
});
