import type { VNode } from "preact";
import { describeFailures } from "../../../../src/answers/lists.ts";
import { clusterPath, readSlice, type Watch } from "../../../../src/api/index.ts";
import { describeScope, type Gap } from "../../../../src/display/events.ts";
import { looseFieldSelector, parseFieldSelector } from "../../../../src/kube/selectors.ts";
import type { KubeObject } from "../../../../src/kube/types.ts";
import { api } from "../api/api.ts";
import { clock, sentence } from "../format.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import { usePages } from "../hooks/use-pages.tsx";
import { useLoad } from "../hooks/use-query.ts";
import { linkWith, useParams, usePast } from "../shell/route.ts";
import { Filters, TextFilter } from "../ui/filters.tsx";
import { SelectField } from "../ui/form.tsx";
import { GapNotice } from "../ui/gaps.tsx";
import { Notice } from "../ui/notice.tsx";
import { Empty, LoadedList, Missing, NeedsWatch, StaleNotice } from "../ui/states.tsx";
import { topWatches, watchNames } from "../watches/sets.ts";
import { ObjectTable } from "./object-table.tsx";

export function ObjectsView({ state }: { state: ClusterState }): VNode {
  const { cluster, watches } = state;
  const { watch: given, namespace, labelSelector, fieldSelector, where } = useParams();
  const at = usePast();
  const first = topWatches(watches).find(({ status }) => status.synced) ?? watches[0];
  // A whole set would open on whichever kind sorts first.
  const name = given ?? first?.status.members?.find((member) => member.endsWith(".pods")) ?? first?.name;
  const watch = watches.find((each) => each.name === name);
  const path = watch && clusterPath(cluster, "watches", watch.name, "objects");
  const params = { namespace, labelSelector, fieldSelector, where, at };
  const pages = usePages<KubeObject>(path, { params, name: "page", pollMs: at ? 0 : undefined });
  const { errors = [], oldest } = pages.error ?? {};
  const [failure] = describeFailures(pages.data?.failures ?? {}, "object");
  if (!name) return <NeedsWatch cluster={cluster} />;
  return (
    <>
      <Filters errors={errors} also={{ page: undefined }} onSame={pages.reload}>
        <SelectField label="Watch" name="watch" options={watchNames(watches)} initial={name} />
        <TextFilter label="Namespace" name="namespace" placeholder="All" suggestions={watch?.namespaces} />
        <TextFilter label="Label selector" name="labelSelector" placeholder="app in (web, api)" />
        <TextFilter label="Field selector" name="fieldSelector" placeholder="status.phase!=Running" />
        <TextFilter label="As it was at" name="at" type="datetime-local" />
        <TextFilter
          label="Where"
          name="where"
          placeholder='object.spec.containers.exists(c, c.image.startsWith("envoy:"))'
        />
        <button type="submit">Search</button>
      </Filters>
      {!watch && <Missing noun="watch" name={name} />}
      {watch && !at && <StaleNotice watches={[watch]} />}
      {watch && at && (oldest || errors.length === 0) && <Past at={at} oldest={oldest} />}
      <GapNotice gaps={pages.data?.gaps} namespace={namespace} />
      {failure && <Notice tone="warn">{sentence(failure)}</Notice>}
      {watch && path && errors.length === 0 && !oldest && (
        <LoadedList query={pages} empty={<NoObjects path={path} watch={watch} gaps={pages.data?.gaps} />}>
          {(objects) => (
            <ObjectTable watches={watches} watch={watch} objects={objects} now={Date.parse(at ?? "") || Date.now()} />
          )}
        </LoadedList>
      )}
      {pages.pager}
    </>
  );
}

function Past({ at, oldest }: { at: string; oldest: string | undefined }): VNode {
  const linkAt = (moment: string | undefined): string => linkWith({ at: moment, page: undefined });
  return (
    <Notice tone={oldest ? "warn" : "info"}>
      {oldest ? (
        <>
          This watch's history does not reach back that far. It begins at <a href={linkAt(oldest)}>{clock(oldest)}</a>.
        </>
      ) : (
        `This is the past: the objects at ${clock(at) || at}.`
      )}{" "}
      <a href={linkAt(undefined)}>Back to now</a>
    </Notice>
  );
}

/** Says why a search found nothing, where that is a slip. */
function NoObjects({ path, watch, gaps = [] }: { path: string; watch: Watch; gaps: Gap[] | undefined }): VNode {
  const { namespace, labelSelector, fieldSelector = "", where } = useParams();
  const at = usePast();
  const fields = parseFieldSelector(looseFieldSelector(fieldSelector)).map(({ field }) => field);
  const findUnknown = async (signal: AbortSignal): Promise<string | undefined> => {
    for (const field of fields) {
      const { items } = await readSlice(api, path, { fieldSelector: `${field}!=`, at, limit: 1 }, signal);
      if (items.length === 0) return field;
    }
    return undefined;
  };
  const { data: unknown } = useLoad(
    watch.status.objects > 0 && fieldSelector ? `${path} ${fieldSelector} ${at}` : undefined,
    findUnknown,
    0,
  );
  const { namespaces, status } = watch;
  if (gaps.length > 0) return <Empty title="Not known">Nothing is on record, but that moment was not seen.</Empty>;
  if (!at && status.members?.length === 0 && status.lastError)
    return <Empty title="Not known">{sentence(status.lastError.message)}</Empty>;
  if (!at && namespace && namespaces?.includes(namespace) === false)
    return <Empty title="Not watched">This watch follows only {namespaces.join(", ")}.</Empty>;
  let why =
    namespace || labelSelector || fieldSelector || where
      ? "Nothing matches this search."
      : "This watch has found none.";
  if (unknown) why = `No object has the field ${unknown}. A path starts at the top, as in spec.containers[0].image.`;
  if (namespace && status.resource?.namespaced === false) why = `A ${status.resource.kind} is in no namespace.`;
  return (
    <Empty title="No objects">
      {why} {describeScope(watch)}
    </Empty>
  );
}
