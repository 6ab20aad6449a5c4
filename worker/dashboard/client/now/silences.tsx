import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { clusterPath, type Page, type Silence } from "../../../../src/api/index.ts";
import { describeSilenced } from "../../../../src/display/delivery.ts";
import { plural } from "../../../../src/display/words.ts";
import { useObjection } from "../api/access.ts";
import { api } from "../api/api.ts";
import { clock, sentence, sum } from "../format.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import { SLOW_POLL_MS, useQuery } from "../hooks/use-query.ts";
import { ConfirmButton } from "../ui/form-dialog.tsx";
import { Table } from "../ui/table.tsx";

/** A token for a part of the cluster is shown none. */
export function Silences({ state: { cluster, alerts } }: { state: ClusterState }): VNode | null {
  const held = sum(alerts.map(({ status }) => status.silenced));
  const path = clusterPath(cluster, "silences");
  const { data, reload } = useQuery<Page<Silence>>(useObjection("whole") ? undefined : path, SLOW_POLL_MS);
  // The list changes seldom, but its counts must agree with the items above it.
  useEffect(reload, [held]);
  if (!data?.items.length) return null;
  const end = (name: string) => () =>
    api.json("DELETE", `${path}/${name}`).then(() => `The silence ${name} has ended.`);
  return (
    <section class="stack" aria-label="Silences">
      <h2>Silences</h2>
      <div class="card">
        <Table<Silence>
          label="Silences"
          items={data.items}
          columns={{
            Of: (silence) => (
              <div>
                <strong>{silence.reason || silence.name}</strong>
                <p class="note">{describeSilenced(silence)}</p>
                {silence.status.lastError && <p class="invalid">{sentence(silence.status.lastError.message)}</p>}
              </div>
            ),
            When: ({ startsAt = "", endsAt, status }) =>
              `${status.phase === "waiting" ? `From ${clock(startsAt)} until` : "Until"} ${clock(endsAt)}`,
            "Holds back": ({ status }) => plural(status.instances, "instance"),
            Action: ({ name }) => (
              <ConfirmButton verb="End" target={`silence ${name}`} danger={false} work={end(name)}>
                <p>Whatever it holds back and still fires is sent at once.</p>
              </ConfirmButton>
            ),
          }}
        />
      </div>
    </section>
  );
}
