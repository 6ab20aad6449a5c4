import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type AlertInstance, clusterPath, readSlice } from "../../../../src/api/index.ts";
import { STATES } from "../../../../src/display/delivery.ts";
import { cannotFire } from "../../../../src/display/health.ts";
import { count, plural } from "../../../../src/display/words.ts";
import { SEVERITIES } from "../alerts/alert-form.tsx";
import { useObjection } from "../api/access.ts";
import { api } from "../api/api.ts";
import { LatestChanges } from "../feed/feed-view.tsx";
import { sum } from "../format.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import { useLoad } from "../hooks/use-query.ts";
import { linkTo, useParams } from "../shell/route.ts";
import { Notice } from "../ui/notice.tsx";
import { Loaded, NeedsWatch, StaleNotice } from "../ui/states.tsx";
import { topWatches } from "../watches/sets.ts";
import { Incident, LinkedIncident } from "./incident.tsx";
import { Silences } from "./silences.tsx";

const MOST_READ = 1000;
/** Each item asks for its causes. */
const AT_ONCE = 10;

function worstFirst(a: AlertInstance, b: AlertInstance): number {
  const rankOf = ({ state, severity }: AlertInstance): number =>
    STATES.indexOf(state) * SEVERITIES.length + (SEVERITIES as string[]).indexOf(severity);
  return rankOf(a) - rankOf(b) || b.since.localeCompare(a.since);
}

/** What is wrong now, and why. The instance that the address names is first, even if it is over. */
export function NowView({ state }: { state: ClusterState }): VNode {
  const { cluster, watches } = state;
  const { alert, instance } = useParams();
  const path = clusterPath(cluster, "instances");
  const query = useLoad(path, (signal) =>
    readSlice<AlertInstance>(api, path, { fired: true, limit: MOST_READ }, signal),
  );
  if (watches.length === 0 && !instance) return <NeedsWatch cluster={cluster} />;
  return (
    <>
      <StaleNotice watches={topWatches(watches)} />
      <Loaded query={query}>
        {({ items, next }) => {
          const linked = items.find((item) => item.instance && item.instance === instance);
          return (
            <>
              {instance && (
                <LinkedIncident key={instance} state={state} alert={alert ?? "*"} id={instance} item={linked} />
              )}
              <Incidents state={state} items={items} except={linked} isWhole={!next} />
              <Silences state={state} />
              {next === undefined && items.every((item) => item.state !== "firing") && <LatestChanges state={state} />}
            </>
          );
        }}
      </Loaded>
    </>
  );
}

interface Props {
  state: ClusterState;
  items: AlertInstance[];
  /** It is shown above. */
  except: AlertInstance | undefined;
  isWhole: boolean;
}

function Incidents({ state, items, except, isWhole }: Props): VNode {
  const [shown, setShown] = useState(AT_ONCE);
  const fired = items.filter((item) => item !== except).sort(worstFirst);
  const totalOf = (of: AlertInstance["state"]): number =>
    Math.max(
      items.filter((item) => item.state === of).length,
      isWhole && of !== "pending" ? 0 : sum(state.alerts.map(({ status }) => status[of])),
    );
  const firing = totalOf("firing");
  const others = STATES.slice(1).flatMap((each) => (totalOf(each) > 0 ? `${count(totalOf(each))} ${each}` : []));
  const quiet = items.length > 0 ? "What fires is held back" : "Nothing is firing";
  const alerts = linkTo(state.cluster, "alerts");
  const idle = state.alerts.filter(({ status }) => cannotFire(status)).length;
  // A token for some namespaces is shown no alert's settings.
  const hasNoAlert = !useObjection("whole") && state.alerts.length === 0;
  return (
    <section class="stack" aria-label="Alerts">
      <div class="row">
        <h2>{firing ? `${count(firing)} firing` : isWhole ? quiet : "More has fired than can be shown"}</h2>
        {others.length > 0 && <a href={alerts}>{others.join(", ")}</a>}
        {idle > 0 && <a href={alerts}>{plural(idle, "alert")} cannot fire</a>}
        {hasNoAlert && <a href={alerts}>This cluster has no alert yet. Add one.</a>}
      </div>
      {!isWhole && (
        <Notice tone="warn">
          These are from the first {count(MOST_READ)} instances. <a href={alerts}>Alerts</a> counts them all.
        </Notice>
      )}
      {fired.slice(0, shown).map((item) => (
        <Incident key={item.instance} state={state} item={item} />
      ))}
      {fired.length > shown && (
        <button type="button" onClick={() => setShown(shown + AT_ONCE)}>
          Show more of the other {count(fired.length - shown)}
        </button>
      )}
    </section>
  );
}
