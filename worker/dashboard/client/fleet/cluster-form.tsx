import type { VNode } from "preact";
import { clusterPath, type KnownCluster } from "../../../../src/api/index.ts";
import type { ClusterSettings } from "../../../settings/cluster.ts";
import * as field from "../settings/fields.tsx";
import { type Fields, SettingsButton } from "../settings/settings-button.tsx";
import { go } from "../shell/route.ts";
import { ConfirmButton, remove } from "../ui/form-dialog.tsx";

function fieldsOf(credentials: string[] = []): Fields<Omit<ClusterSettings, "agentToken">> {
  const isRare = true;
  const has = (name: string): boolean => credentials.some((each) => each.split(".")[0] === name);
  return {
    server: field.text("API server", { placeholder: "https://k8s.example.com:6443" }),
    agent: field.flag("Through an agent", {
      hint: 'In place of a server and token. "watchpost connect --agent" installs it.',
    }),
    token: field.writeOnly(field.password, "Token", has("token"), { hint: "A bearer token that may list and watch." }),
    renewToken: field.flag("Renew the token", { hint: "For a ServiceAccount's token that expires." }),
    headers: field.writeOnly(field.headers, "Headers", has("headers"), { isRare, placeholder: "Name: value" }),
    binding: field.text("Binding", { isRare, hint: "A Workers VPC, mTLS or service binding to reach it through." }),
    locationHint: field.text("Location", {
      isRare,
      hint: "Where Cloudflare places it at first, such as weur or enam.",
    }),
    uid: field.text("UID of kube-system", { isRare, hint: "Leave it empty to accept the cluster that answers." }),
    historySeconds: field.number("History, in seconds", { isRare, placeholder: "30 days" }),
    historyBytes: field.number("History, in bytes", { isRare, placeholder: "512 MiB" }),
  };
}

/** A cluster that cannot be opened has only its `name`. */
export function AddOrEditCluster({ name, cluster }: { name?: string; cluster?: KnownCluster | undefined }): VNode {
  const item = cluster ?? (name ? { name } : undefined);
  const fields = fieldsOf(cluster?.status.credentials);
  return <SettingsButton noun="cluster" collection="/v1/clusters" fields={fields} item={item} example="prod" />;
}

export function ClusterButtons({ name, cluster }: { name: string; cluster: KnownCluster | undefined }): VNode {
  const work = async (): Promise<string> => {
    await remove(clusterPath(name));
    go("#/");
    return `The cluster ${name} is deleted.`;
  };
  return (
    <>
      <AddOrEditCluster name={name} cluster={cluster} />
      <ConfirmButton verb="Delete" target={`cluster ${name}`} work={work}>
        <p>Its history, watches, alerts and webhooks go. Nothing changes in the cluster itself.</p>
      </ConfirmButton>
    </>
  );
}
