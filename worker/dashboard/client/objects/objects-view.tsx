import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type KubeObject, keyOf } from "../../../../src/kube/types.ts";
import { clusterPath } from "../api/request.ts";
import type { Watch } from "../api/types.ts";
import { age } from "../format.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import { usePages } from "../hooks/use-pages.ts";
import { linkTo, type Params } from "../shell/route.ts";
import { Button } from "../ui/button.tsx";
import { byName, SelectField, TextField } from "../ui/fields.tsx";
import { Form, type Values } from "../ui/form.tsx";
import { Notice } from "../ui/notice.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Pager } from "../ui/table.tsx";
import { NeedsWatch } from "../watches/needs-watch.tsx";
import { ObjectDialog } from "./object-dialog.tsx";
import { ObjectTable } from "./object-table.tsx";

const FILTERS = [
  { name: "namespace", label: "Namespace", placeholder: "All" },
  { name: "labelSelector", label: "Label selector", placeholder: "app in (web, api)" },
  { name: "fieldSelector", label: "Field selector", placeholder: "status.phase!=Running" },
];

const filtersFrom = (read: Values["text"]): Params => Object.fromEntries(FILTERS.map(({ name }) => [name, read(name)]));

export function ObjectsView({ state, params }: { state: ClusterState; params: Params }): VNode {
  const { watches } = state;
  const watch =
    watches.find(({ name }) => name === params.watch) ?? watches.find(({ status }) => status.synced) ?? watches[0];
  if (!watch) return <NeedsWatch cluster={state.cluster} />;
  // The key reads the objects again once the first list is complete.
  return (
    <Browser key={watch.status.synced} state={state} watch={watch} filters={filtersFrom((name) => params[name])} />
  );
}

function Browser({ state, watch, filters }: { state: ClusterState; watch: Watch; filters: Params }): VNode {
  const { cluster, watches } = state;
  const { phase, synced, lastContactAt } = watch.status;
  const pages = usePages<KubeObject>(clusterPath(cluster, "watches", watch.name, "objects"), filters);
  const [open, setOpen] = useState<KubeObject>();
  const show = (params: Params): void => {
    const link = linkTo(cluster, "objects", params);
    if (link === location.hash) pages.reload();
    else location.hash = link;
  };
  return (
    <>
      <Form class="filters" onSubmit={({ text }) => show({ watch: watch.name, ...filtersFrom(text) })}>
        <SelectField
          label="Watch"
          name="watch"
          options={byName(watches)}
          value={watch.name}
          onChange={(name) => show({ watch: name, ...filters })}
        />
        {FILTERS.map((filter) => (
          <TextField key={filter.name} {...filter} initial={filters[filter.name] ?? ""} />
        ))}
        <Button submit>Search</Button>
      </Form>
      {synced && phase === "retrying" && (
        <Notice tone="warn">
          This watch is retrying, so these objects may be out of date.
          {lastContactAt && ` Its last contact was ${age(lastContactAt)} ago.`}
        </Notice>
      )}
      <Loaded query={pages}>
        {({ items }) =>
          items.length > 0 ? (
            <ObjectTable objects={items} onOpen={setOpen} />
          ) : (
            <Empty title="No objects">
              <p>
                {Object.values(filters).some(Boolean)
                  ? "Nothing matches these selectors."
                  : "This watch has found none."}
              </p>
            </Empty>
          )
        }
      </Loaded>
      <Pager pages={pages} />
      {open && <ObjectDialog key={keyOf(open)} object={open} onClose={() => setOpen(undefined)} />}
    </>
  );
}
