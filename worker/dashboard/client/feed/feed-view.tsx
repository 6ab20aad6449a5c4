import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { clusterPath, type ObjectEvent, readSlice, type Watch, type Webhook } from "../../../../src/api/index.ts";
import type { Gap } from "../../../../src/display/events.ts";
import { plural } from "../../../../src/display/words.ts";
import { isAmong } from "../../../../src/kube/sets.ts";
import { api } from "../api/api.ts";
import { sentence } from "../format.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import { useLoad } from "../hooks/use-query.ts";
import { go, linkWith, type Params, useParams } from "../shell/route.ts";
import { Badge } from "../ui/badge.tsx";
import { Button } from "../ui/button.tsx";
import { Filters, TextFilter, WatchFilter } from "../ui/filters.tsx";
import { GapNotice } from "../ui/gaps.tsx";
import { Notice } from "../ui/notice.tsx";
import { Empty, Loaded, Missing, NeedsWatch, StaleNotice } from "../ui/states.tsx";
import { topWatches } from "../watches/sets.ts";
import { FeedRow } from "./feed-row.tsx";
import { type Entry, MOST_ENTRIES, useFeed, withEvent } from "./use-feed.ts";

const MOST_LATEST = 20;

export function FeedView({ state }: { state: ClusterState }): VNode {
  const { cluster, watches, webhooks } = state;
  const { watch, search, until } = useParams();
  const followed = watch ? watches.filter(({ name }) => name === watch) : topWatches(watches);
  const feed = useFeed(followed.length > 0 ? cluster : undefined, { watch, search });
  const paused = usePausedFeed(cluster, until && followed.length > 0 ? { watch, search, until } : undefined);
  const gaps = useGaps(cluster, followed, { watch, search, until }, feed.connection.state);
  /** How many events had come when it was paused, if that happened here. */
  const [pause, setPause] = useState<{ link: string; received: number }>();
  if (watches.length === 0 && !watch) return <NeedsWatch cluster={cluster} />;

  const { connection } = feed;
  const key = [watch, search, until].join();
  const phase =
    connection.state === "live" ? followed.find(({ status }) => status.phase !== "live")?.status.phase : undefined;
  const toggle = (): void => {
    const sequences = feed.entries.map(({ sequence }) => sequence).sort();
    const last = until ? undefined : (sequences.at(-1) ?? feed.position ?? new Date().toISOString());
    setPause({ link: [watch, search, last].join(), received: feed.received });
    go(linkWith({ until: last }));
  };
  const list = (entries: Entry[]): VNode => <Entries entries={entries} webhooks={webhooks} isSearch={!!search} />;
  return (
    <>
      <Filters isLive>
        <WatchFilter watches={watches} />
        <TextFilter label="Name contains" name="search" type="search" placeholder="shop/web" />
        <div class="row end feed-state">
          {until && pause?.link === key && (
            <span class="muted">{plural(Math.max(0, feed.received - pause.received), "new event")}</span>
          )}
          <span role="status">
            {followed.length > 0 && <Badge state={until ? "paused" : (phase ?? connection.state)} />}
          </span>
          <Button busy={false} onClick={toggle}>
            {until ? "Resume" : "Pause"}
          </Button>
        </div>
      </Filters>
      {connection.state === "reconnecting" && (
        <Notice tone="warn">{sentence(connection.why)} The feed will go on from where it stopped.</Notice>
      )}
      <StaleNotice watches={followed} />
      <GapNotice gaps={gaps} />
      {feed.hasExpired && <Notice tone="muted">The feed fell behind the retained history, and started again.</Notice>}
      {followed.length === 0 ? (
        <Missing noun="watch" name={watch ?? ""} />
      ) : until ? (
        <Loaded query={paused}>{list}</Loaded>
      ) : connection.state === "connecting" ? (
        <p class="loading">Loading…</p>
      ) : (
        list(feed.entries)
      )}
    </>
  );
}

/** The latest changes that someone decided, as they come. */
export function LatestChanges({ state: { cluster, watches } }: { state: ClusterState }): VNode {
  const selection = { causes: "true", last: `${MOST_LATEST}` };
  const { entries, connection } = useFeed(cluster, selection);
  const gaps = useGaps(cluster, topWatches(watches), selection, connection.state);
  return (
    <section class="stack" aria-label="Latest changes">
      <h2>Latest changes that someone decided</h2>
      {connection.state === "reconnecting" && <Notice tone="warn">{sentence(connection.why)}</Notice>}
      <GapNotice gaps={gaps} />
      {connection.state === "connecting" ? (
        <p class="loading">Loading…</p>
      ) : (
        <Entries entries={entries.slice(-MOST_LATEST)} webhooks={[]} isSearch={false} />
      )}
    </section>
  );
}

/** A paused feed is the events up to a position, so that its address shows the same to anyone. */
function usePausedFeed(cluster: string, selection: Params | undefined) {
  const load = async (signal: AbortSignal): Promise<Entry[]> => {
    const params = { ...selection, order: "desc", include: "oldObject", limit: MOST_ENTRIES };
    const { items } = await readSlice<ObjectEvent>(api, clusterPath(cluster, "events"), params, signal);
    return items.reduceRight(withEvent, []);
  };
  return useLoad(selection && JSON.stringify(selection), load, 0);
}

/** What was not seen of the time that the feed can show. It is read again when a watch or the feed loses or regains contact. */
function useGaps(cluster: string, followed: Watch[], selection: Params, connection: string): Gap[] | undefined {
  const query = { last: MOST_ENTRIES, ...selection, limit: 1 };
  const key = JSON.stringify([cluster, query, connection, followed.map(({ status }) => status.phase)]);
  const load = (signal: AbortSignal) => api.page(clusterPath(cluster, "events"), query, signal);
  const { data } = useLoad(followed.length > 0 ? key : undefined, load, 0);
  // A gap that goes on has a notice of its own.
  return data?.gaps?.filter(({ to }) => to || selection.until);
}

function Entries({ entries, webhooks, isSearch }: { entries: Entry[]; webhooks: Webhook[]; isSearch: boolean }): VNode {
  if (entries.length === 0) {
    return (
      <Empty title={isSearch ? "No recent event matches" : "Waiting for a change"}>
        Each object that is added, updated or deleted shows here as it happens.
      </Empty>
    );
  }
  const webhookOf = ({ watch }: Entry): Webhook | undefined =>
    webhooks.find(({ watches }) => isAmong(watches, watch)) ?? webhooks[0];
  const overlapping = new Set(
    [...Map.groupBy(entries, ({ kind }) => kind)].flatMap(([kind, all]) =>
      all.some(({ watch }) => watch !== all[0]?.watch) ? [kind] : [],
    ),
  );
  return (
    <>
      <ol class="card rows" aria-label="Events">
        {entries.toReversed().map((entry) => (
          <FeedRow
            key={entry.sequence}
            entry={entry}
            webhook={webhookOf(entry)?.name}
            namesWatch={overlapping.has(entry.kind)}
          />
        ))}
      </ol>
      {entries.length === MOST_ENTRIES && <p class="note">The feed keeps the latest {MOST_ENTRIES} events.</p>}
    </>
  );
}
