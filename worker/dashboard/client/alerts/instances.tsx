import type { VNode } from "preact";
import { type Alert, type AlertInstance, clusterPath, type Page } from "../../../../src/api/index.ts";
import { describeState, firingFirst, STATES } from "../../../../src/display/delivery.ts";
import { count, plural } from "../../../../src/display/words.ts";
import { splitKey } from "../../../../src/kube/types.ts";
import { age, sum } from "../format.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import { usePages } from "../hooks/use-pages.tsx";
import { useQuery } from "../hooks/use-query.ts";
import { linkToObject } from "../objects/links.ts";
import { closeDialog, linkTo, linkToDialog, useParams } from "../shell/route.ts";
import { Badge } from "../ui/badge.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Empty, Loaded, LoadedList, Missing } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";

const ON_CARD = 5;
const MOST_SUBJECTS = 3;
/** The API gives them in no useful order, so a card picks from this many. */
const READ_FOR_CARD = 200;

type Props = { state: ClusterState; alert: Alert };

export function FirstInstances({ state, alert }: Props): VNode {
  const { name, status } = alert;
  const query = useQuery<Page<AlertInstance>>(
    `${clusterPath(state.cluster, "alerts", name, "instances")}?limit=${READ_FOR_CARD}`,
  );
  const total = sum(STATES.map((each) => status[each]));
  return (
    <>
      <Loaded query={query}>
        {({ items }) => <Instances state={state} alert={alert} items={items.toSorted(firingFirst).slice(0, ON_CARD)} />}
      </Loaded>
      {total > ON_CARD && <a href={linkToDialog({ open: "instances", of: name })}>All {plural(total, "instance")}</a>}
    </>
  );
}

export function InstancesDialog({ state }: { state: ClusterState }): VNode {
  const { of = "" } = useParams();
  const alert = state.alerts.find(({ name }) => name === of);
  return (
    <Dialog title={`Instances of ${of}`} wide onClose={closeDialog}>
      {alert ? <AllInstances state={state} alert={alert} /> : <Missing noun="alert" name={of} />}
    </Dialog>
  );
}

function AllInstances({ state, alert }: Props): VNode {
  const pages = usePages<AlertInstance>(clusterPath(state.cluster, "alerts", alert.name, "instances"));
  return (
    <>
      <LoadedList query={pages} empty={<Empty title="All clear">Nothing is pending or firing.</Empty>}>
        {(items) => <Instances state={state} alert={alert} items={items.toSorted(firingFirst)} />}
      </LoadedList>
      {pages.pager}
    </>
  );
}

/** The first of an instance's objects, as links. */
export function Subjects({
  state: { cluster, watches },
  watch,
  item,
}: {
  state: ClusterState;
  watch: string;
  item: AlertInstance;
}): VNode {
  const isSet = watches.some((each) => each.name === watch && each.status.members);
  // An instance does not say which of a set's kinds an object has.
  const linkOf = (subject: string): string => {
    const { namespace, name } = splitKey(subject);
    return isSet
      ? linkTo(cluster, "objects", { watch, namespace, fieldSelector: `metadata.name=${name}` })
      : linkToObject(watch, subject);
  };
  return (
    <div class="row subjects">
      {item.subjects.slice(0, MOST_SUBJECTS).map((subject) => (
        <a key={subject} href={linkOf(subject)}>
          {subject}
        </a>
      ))}
      {item.count > MOST_SUBJECTS && <span class="muted">and {count(item.count - MOST_SUBJECTS)} more</span>}
    </div>
  );
}

function Instances({ state, alert: { name, watch, status }, items }: Props & { items: AlertInstance[] }): VNode {
  // A rule names a resource, and its status the watch that holds it.
  const holder = status.watches.length === 1 ? (status.watches[0] ?? watch) : watch;
  return (
    <Table<AlertInstance>
      label={`Instances of ${name}`}
      items={items}
      columns={{
        Group: ({ group, summary, instance }) => (
          <div>
            {instance ? (
              <a class="link" href={linkTo(state.cluster, "now", { alert: name, instance })}>
                {group}
              </a>
            ) : (
              <strong>{group}</strong>
            )}
            {summary && <p class="note">{summary}</p>}
          </div>
        ),
        State: ({ state, clearedAt }) => <Badge state={state === "firing" && clearedAt ? "resolving" : state} />,
        "Sent to": ({ webhooks, ...item }) =>
          webhooks &&
          (webhooks.join(", ") ||
            (item.state === "firing" ? "No webhook took it" : `None, as it is ${describeState(item)}`)),
        Since: ({ since }) => <span class="whole">{age(since)}</span>,
        Objects: (item) => <Subjects state={state} watch={holder} item={item} />,
      }}
    />
  );
}
