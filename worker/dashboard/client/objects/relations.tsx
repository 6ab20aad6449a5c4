/** An object's panes that look beyond it: what changed before its trouble, and what it is related to. */
import type { VNode } from "preact";
import { askWhy, describeDoubts, headlineOf } from "../../../../src/answers/why.ts";
import { clusterPath, queryString, type Related } from "../../../../src/api/index.ts";
import { splitKey } from "../../../../src/kube/types.ts";
import { api } from "../api/api.ts";
import { clock } from "../format.ts";
import { SLOW_POLL_MS, useLoad, useQuery } from "../hooks/use-query.ts";
import { usePast } from "../shell/route.ts";
import { GapNotice } from "../ui/gaps.tsx";
import { Notice } from "../ui/notice.tsx";
import { Empty, Loaded, LoadedList } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";
import { Causes } from "./causes.tsx";
import type { Named } from "./history.tsx";
import { Known } from "./known.tsx";

export function WhyPane({ cluster, watch, subject }: Named): VNode {
  const until = usePast();
  const query = { resource: watch, subject, until };
  const why = useLoad(JSON.stringify(query), (signal) => askWhy(api, cluster, query, signal), until ? 0 : SLOW_POLL_MS);
  return (
    <Loaded query={why}>
      {(answer) => (
        <>
          <p>{headlineOf(answer, Boolean(until), clock)}</p>
          <Causes
            cluster={cluster}
            causes={answer.items}
            subject={answer.object}
            doubts={describeDoubts(answer, clock)}
          />
        </>
      )}
    </Loaded>
  );
}

export function RelatedPane({ cluster, watches, watch, subject }: Named): VNode {
  const at = usePast();
  const path = clusterPath(cluster, "related") + queryString({ resource: watch, subject, at });
  const related = useQuery<Related>(path, at ? 0 : SLOW_POLL_MS);
  return (
    <>
      <GapNotice gaps={related.data?.gaps} namespace={splitKey(subject).namespace} />
      <LoadedList
        query={related}
        empty={<Empty title="Nothing related">No recorded object depends on it, and it names none.</Empty>}
      >
        {(items) => (
          <Table<Related["items"][number]>
            label="Related objects"
            items={items}
            columns={{
              Object: ({ object }) => <Known watches={watches} object={object} pane="related" />,
              Relation: ({ relation }) => `which ${relation}`,
            }}
          />
        )}
      </LoadedList>
      {related.data?.truncated && <Notice tone="muted">The search met its limit, so there are more.</Notice>}
    </>
  );
}
