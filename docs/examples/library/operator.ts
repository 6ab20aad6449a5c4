import { createHash } from "node:crypto";
import type { V1Deployment, V1Secret } from "@kubernetes/client-node";
import { type Controller, createController, type KubeObject } from "watchpost";
import { fromCluster, fromKubeconfig } from "watchpost/node";

interface Site extends KubeObject {
  metadata: { name: string; namespace: string; generation: number };
  spec: { image: string; secret: string };
  status?: { observedGeneration: number; replicas: number };
}

const sites: Controller<Site> = createController<Site>({
  connection: process.env.KUBERNETES_SERVICE_HOST ? fromCluster() : fromKubeconfig(),
  resource: "sites.example.com",
  fieldManager: "site-operator",
  leaderElection: { name: "site-operator", namespace: "default" },
  owns: ["deployments"],
  indexes: { secret: ({ metadata, spec }) => `${metadata.namespace}/${spec.secret}` },
  watches: [
    {
      resource: "secrets",
      map: ({ metadata }) => sites.informer.byIndex("secret", `${metadata?.namespace}/${metadata?.name}`),
    },
  ],
  async reconcile({ metadata: { name, generation }, spec }, context) {
    const secret = await context.objects<V1Secret>("secrets").get(spec.secret);
    // The Secret's arrival brings the next reconcile.
    if (!secret) return;
    const hash = createHash("sha256").update(JSON.stringify(secret.data ?? {}));
    const labels = { "example.com/site": name };
    const deployment = await context.apply<V1Deployment>({
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata: { name },
      spec: {
        selector: { matchLabels: labels },
        template: {
          metadata: { labels, annotations: { "example.com/secret": hash.digest("hex") } },
          spec: { containers: [{ name: "web", image: spec.image, envFrom: [{ secretRef: { name: spec.secret } }] }] },
        },
      },
    });
    await context.updateStatus((site) => {
      site.status = { observedGeneration: generation, replicas: deployment.status?.replicas ?? 0 };
    });
  },
});

process.once("SIGTERM", sites.stop);
await sites.start();
