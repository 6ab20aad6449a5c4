import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Cluster, LastError } from "../../../../src/api/index.ts";
import { plural } from "../../../../src/display/words.ts";
import { sentence, sum } from "../format.ts";
import { useClusterState } from "../hooks/use-cluster-state.ts";
import { linkTo } from "../shell/route.ts";
import { Badge } from "../ui/badge.tsx";
import { ErrorNotice, Notice } from "../ui/notice.tsx";
import { RateChart } from "../ui/rate-chart.tsx";
import { Stat } from "../ui/stat.tsx";
import { objectsIn } from "../watches/count.ts";
import { topWatches } from "../watches/sets.ts";
import { healthOf } from "./health.ts";

export function ClusterCard({
  cluster,
  unreachable,
}: {
  cluster: Cluster;
  unreachable: LastError | null | undefined;
}): VNode {
  const { name, server, status } = cluster;
  const card = useRef<HTMLElement>(null);
  // Only the cards on screen ask for details, so a large fleet costs no more requests than a small one.
  const [visible, setVisible] = useState(false);
  useEffect(() => {
    const observer = new IntersectionObserver((entries) => setVisible(entries.at(-1)?.isIntersecting ?? false));
    if (card.current) observer.observe(card.current);
    return () => observer.disconnect();
  }, []);
  const { data, error } = useClusterState(visible && status.phase !== "unknown" ? name : undefined);
  const {
    failingWebhooks: failing = 0,
    firingAlerts: firing = 0,
    failingAlerts = 0,
  } = status.phase === "unknown" ? {} : status;
  const held = data && objectsIn(data.watches);
  const total = (of: "pending" | "deadLetters") => data && sum(data.webhooks.map(({ status }) => status[of]));

  return (
    <article ref={card} class="card stack cluster" aria-label={name}>
      <div>
        <div class="row">
          <h2 class="grow">
            <a href={linkTo(name, "now")}>{name}</a>
          </h2>
          <Badge state={healthOf(cluster, unreachable)} />
        </div>
        <p class="muted">{cluster.agent ? "Through its agent" : server}</p>
      </div>
      <dl class="stats">
        <Stat label="Watches" value={data && topWatches(data.watches).length} />
        <Stat label="Objects" value={held?.objects} note={held?.mayBeMore ? "or more" : undefined} />
        <Stat label="Backlog" value={total("pending")} />
        <Stat label="Dead letters" value={total("deadLetters")} alarming />
      </dl>
      <RateChart activity={data?.activity ?? []} />
      {error && <p class="invalid">{sentence(error.message)}</p>}
      <ErrorNotice error={unreachable ?? status.lastError} />
      {firing > 0 && (
        <Notice tone="warn">
          <a href={linkTo(name, "now")}>{plural(firing, "alert is", "alerts are")} firing</a>
        </Notice>
      )}
      {failingAlerts > 0 && (
        <Notice tone="warn">
          <a href={linkTo(name, "alerts")}>{plural(failingAlerts, "alert")} cannot fire</a>
        </Notice>
      )}
      {failing > 0 && (
        <Notice tone="warn">
          <a href={linkTo(name, "webhooks")}>{plural(failing, "webhook needs", "webhooks need")} attention</a>
        </Notice>
      )}
    </article>
  );
}
