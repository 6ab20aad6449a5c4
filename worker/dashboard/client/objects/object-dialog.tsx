import type { VNode } from "preact";
import { clusterPath, queryString } from "../../../../src/api/index.ts";
import { describeScope, type Gap } from "../../../../src/display/events.ts";
import { type KubeObject, splitKey } from "../../../../src/kube/types.ts";
import { api } from "../api/api.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import { useLoad } from "../hooks/use-query.ts";
import { closeDialog, linkToDialog, useParams, usePast } from "../shell/route.ts";
import { Dialog } from "../ui/dialog.tsx";
import { GapNotice } from "../ui/gaps.tsx";
import { Empty, Loaded, Missing, StaleNotice } from "../ui/states.tsx";
import { History, type Named } from "./history.tsx";
import { Json } from "./json.tsx";
import { linkToChange } from "./links.ts";
import { ManifestPane } from "./manifest.tsx";
import { RelatedPane, WhyPane } from "./relations.tsx";

/** By the address's `open`. */
const PANES: Record<string, [label: string, pane: (named: Named) => VNode]> = {
  object: ["JSON", Content],
  history: ["History", History],
  why: ["Why", WhyPane],
  related: ["Related", RelatedPane],
  manifest: ["Manifest", ManifestPane],
};
export const OBJECT_PANES = Object.keys(PANES);

export function ObjectDialog({ state: { cluster, watches } }: { state: ClusterState }): VNode {
  const { open = "", of = "", subject = "" } = useParams();
  const watch = watches.find(({ name }) => name === of);
  const [, Pane = Content] = PANES[open] ?? [];
  return (
    <Dialog title={[watch?.status.resource?.kind, subject].filter(Boolean).join(" ")} wide onClose={closeDialog}>
      <nav class="tabs" aria-label="Object">
        {Object.entries(PANES).map(([name, [label]]) => (
          <a
            key={name}
            href={linkToDialog({ open: name, of, subject })}
            aria-current={open === name ? "page" : undefined}
          >
            {label}
          </a>
        ))}
      </nav>
      {watch && <StaleNotice watches={[watch]} />}
      {watch ? (
        <Pane cluster={cluster} watches={watches} watch={of} subject={subject} scope={describeScope(watch)} />
      ) : (
        <Missing noun="watch" name={of} />
      )}
    </Dialog>
  );
}

function Content({ cluster, watch, subject, scope }: Named): VNode {
  const at = usePast();
  const { namespace, name } = splitKey(subject);
  const path = clusterPath(cluster, "watches", watch, "objects", ...[namespace, name].filter(Boolean));
  // As part of a path, a name of dots would lead to another route.
  const isNamed = name !== "" && ![namespace, name].some((part) => /^\.\.?$/.test(part));
  const address = path + queryString({ at });
  const query = useLoad(isNamed ? address : undefined, (signal) => readObject(address, signal), at ? 0 : undefined);
  const gaps = query.data?.gaps ?? query.error?.gaps ?? [];
  const history = <a href={linkToChange(watch, subject)}>its history</a>;
  return (
    <>
      <GapNotice gaps={gaps} namespace={namespace} />
      {isNamed && query.error?.code !== "NotFound" ? (
        <Loaded query={query}>{({ object }) => <Json object={object} at={at} />}</Loaded>
      ) : gaps.length > 0 ? (
        <Empty title="Not known">That moment was not seen, so it may have existed. See {history}.</Empty>
      ) : (
        <Empty title={at ? "The watch did not have it then" : "The watch does not have it now"}>
          {scope} If it was deleted, {history} has its last version.
        </Empty>
      )}
    </>
  );
}

async function readObject(address: string, signal: AbortSignal): Promise<{ object: KubeObject; gaps: Gap[] }> {
  let gaps: Gap[] = [];
  const onGaps = (given: Gap[]): void => {
    gaps = given;
  };
  const object = await api.json<KubeObject>("GET", address, { signal, onGaps });
  return { object, gaps };
}
