import { createController, createInformer } from "../../src/index.ts";

/** Takes one widget through its life, with the runtime's own `fetch`, streams and timers. Returns what happened. */
export async function smoke(server: string) {
  const connection = { server, token: async () => "secret" };
  const send = async (method, path, body) => {
    const headers = { authorization: "Bearer secret", "content-type": "application/json" };
    const url = `${server}/apis/example.com/v1/namespaces/default/widgets${path}`;
    await (await fetch(url, { method, headers, body: JSON.stringify(body) })).text();
  };
  const cleaned = [];
  const errors = [];
  const controller = createController({
    connection,
    resource: "widgets",
    finalizer: { name: "example.com/smoke", cleanup: ({ metadata }) => void cleaned.push(metadata.name) },
    reconcile: (widget, context) => context.updateStatus((current) => (current.status = widget.spec)),
  });
  const informer = createInformer({ connection, resource: "Widget", namespaces: ["default"] });
  for (const each of [controller, informer]) each.on("error", (error) => errors.push(error.message));
  await Promise.all([controller.start(), informer.start()]);

  const events = [];
  const loop = (async () => {
    for await (const { type, object } of informer) {
      events.push(`${type} ${object.status?.text ?? "-"}`);
      if (type === "deleted") break;
      if (object.status && !object.metadata.deletionTimestamp) await send("DELETE", "/a", {});
    }
  })();
  const spec = { text: "é🙂" };
  await send("POST", "", { apiVersion: "example.com/v1", kind: "Widget", metadata: { name: "a" }, spec });
  await loop;
  await Promise.all([controller.stop(), informer.stop()]);
  return { events, cleaned, errors };
}

export default {
  fetch: async (request: Request) => Response.json(await smoke(await request.text())),
};
