import type { VNode } from "preact";
import { type KubeObject, splitKey } from "../../../../src/kube/types.ts";
import { clusterPath, queryString } from "../api/request.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import { useQuery } from "../hooks/use-query.ts";
import { closeDialog, useParams, usePast } from "../shell/route.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Empty, Loaded, Missing, StaleNotice } from "../ui/states.tsx";
import { History, type Named } from "./history.tsx";
import { Json } from "./json.tsx";
import { linkToChange, linkToObject } from "./links.ts";

export function ObjectDialog({ state: { cluster, watches } }: { state: ClusterState }): VNode {
  const { open, of = "", subject = "" } = useParams();
  const watch = watches.find(({ name }) => name === of);
  const Pane = open === "history" ? History : Content;
  return (
    <Dialog title={subject} wide onClose={closeDialog}>
      <nav class="tabs" aria-label="Object">
        <a href={linkToObject(of, subject)} aria-current={open === "object" ? "page" : undefined}>
          JSON
        </a>
        <a href={linkToChange(of, subject)} aria-current={open === "history" ? "page" : undefined}>
          History
        </a>
      </nav>
      {watch && <StaleNotice watches={[watch]} />}
      {watch ? <Pane cluster={cluster} watch={of} subject={subject} /> : <Missing noun="watch" name={of} />}
    </Dialog>
  );
}

function Content({ cluster, watch, subject }: Named): VNode {
  const at = usePast();
  const { namespace, name } = splitKey(subject);
  const path = clusterPath(cluster, "watches", watch, "objects", ...[namespace, name].filter(Boolean));
  // As part of a path, a name of dots would lead to another route.
  const isNamed = name !== "" && ![namespace, name].some((part) => /^\.\.?$/.test(part));
  const query = useQuery<KubeObject>(isNamed ? path + queryString({ at }) : undefined, at ? 0 : undefined);
  if (!isNamed || query.error?.status === 404) {
    return (
      <Empty title={at ? "It did not exist then" : "It does not exist now"}>
        If it was deleted, <a href={linkToChange(watch, subject)}>its history</a> has its last version.
      </Empty>
    );
  }
  return <Loaded query={query}>{(object) => <Json object={object} at={at} />}</Loaded>;
}
