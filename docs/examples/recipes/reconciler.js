// Keeps a ConfigMap for each Widget, and leaves its deletion to the owner reference. Its settings are in
// reconciler.json, and docs/guides/webhooks.md says how to run it.
//
// It needs KUBE_SERVER, KUBE_TOKEN and, for the cluster's certificate authority, NODE_EXTRA_CA_CERTS. The token needs
// get on widgets, patch on widgets/status, and create and patch on configmaps.
//
// With `trigger: "generation"`, a change to the spec wakes it and its own status writes do not. The CRD must have the
// status subresource, or else a status write raises the generation too.
import { receive } from "watchpost/receiver";
import { listen } from "./listen.js";

async function kube(method, path, type, body) {
  const headers = { authorization: `Bearer ${process.env.KUBE_TOKEN}`, "content-type": `application/${type}` };
  const response = await fetch(process.env.KUBE_SERVER + path, { method, headers, body: JSON.stringify(body) });
  if (response.ok) return response.json();
  if (response.status !== 404) throw new Error(`${method} ${path}: ${await response.text()}`);
}

listen(async (request) => {
  const [event] = await receive(request, process.env.WEBHOOK_SECRET);
  const { object } = event.data;
  if (!object) return;
  const { namespace, name } = object.metadata;
  const path = `/apis/example.com/v1/namespaces/${namespace}/widgets/${name}`;

  // A repeat finds that its generation has been dealt with.
  const widget = await kube("GET", path, "json");
  if (!widget || widget.status?.observedGeneration === widget.metadata.generation) return;

  const { uid, generation, resourceVersion } = widget.metadata;
  const configMap = `/api/v1/namespaces/${namespace}/configmaps/widget-${name}`;
  await kube("PATCH", `${configMap}?fieldManager=widgets&force=true`, "apply-patch+yaml", {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: {
      name: `widget-${name}`,
      ownerReferences: [{ apiVersion: "example.com/v1", kind: "Widget", name, uid }],
    },
    data: { colour: widget.spec?.colour ?? "grey" },
  });
  // If the widget has changed since it was read, this fails with 409 and the event comes again.
  await kube("PATCH", `${path}/status`, "merge-patch+json", {
    metadata: { resourceVersion },
    status: { observedGeneration: generation },
  });
});
