import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { plural, sentence } from "../format.ts";
import type { ClusterState } from "../hooks/use-cluster-state.ts";
import { linkTo, type Params } from "../shell/route.ts";
import { Badge } from "../ui/badge.tsx";
import { nameOption, SelectField } from "../ui/form.tsx";
import { Notice } from "../ui/notice.tsx";
import { Empty, NeedsWatch } from "../ui/states.tsx";
import { ExplainDialog } from "../webhooks/explain-dialog.tsx";
import { FeedRow } from "./feed-row.tsx";
import { type Entry, type Feed, MOST_ENTRIES, useFeed } from "./use-feed.ts";

export function FeedView({ state, params }: { state: ClusterState; params: Params }): VNode {
  const { cluster, watches, webhooks } = state;
  const watch = watches.find(({ name }) => name === params.watch)?.name ?? "";
  const feed = useFeed(cluster, watch);
  const [held, setHeld] = useState<Feed>();
  const [search, setSearch] = useState("");
  const [explained, setExplained] = useState<Entry>();
  if (watches.length === 0) return <NeedsWatch cluster={cluster} />;

  const { connection } = feed;
  const wanted = search.trim().toLowerCase();
  const entries = (held ?? feed).entries.filter(({ subject }) => subject.toLowerCase().includes(wanted));
  const choose = (name: string): void => {
    setHeld(undefined);
    location.hash = linkTo(cluster, "feed", { watch: name });
  };
  return (
    <>
      <div class="row filters">
        <SelectField label="Watch" name="watch" value={watch} onChange={choose}>
          <option value="">All watches</option>
          {watches.map(nameOption)}
        </SelectField>
        <label class="field">
          <span>Name contains</span>
          <input type="search" placeholder="shop/web" onInput={(event) => setSearch(event.currentTarget.value)} />
        </label>
        <div class="row end feed-state">
          {held && <span class="muted">{plural(Math.max(0, feed.received - held.received), "new event")}</span>}
          <span role="status">
            <Badge state={held ? "paused" : connection.state} />
          </span>
          <button type="button" onClick={() => setHeld(held ? undefined : feed)}>
            {held ? "Resume" : "Pause"}
          </button>
        </div>
      </div>
      {connection.state === "reconnecting" && (
        <Notice tone="warn">{sentence(connection.why)} The feed will go on from where it stopped.</Notice>
      )}
      {feed.gap && <Notice tone="muted">The feed fell behind the retained history, and started again.</Notice>}
      {entries.length === 0 ? (
        <Empty title={wanted ? "No event matches" : "Waiting for a change"}>
          Each object that is added, updated or deleted shows here as it happens.
        </Empty>
      ) : (
        <ol class="card rows" aria-label="Events">
          {entries.map((entry) => (
            <FeedRow key={entry.id} entry={entry} onExplain={webhooks.length > 0 ? setExplained : undefined} />
          ))}
        </ol>
      )}
      {feed.received > MOST_ENTRIES && <p class="note">The feed keeps the latest {MOST_ENTRIES} events.</p>}
      {explained && (
        <ExplainDialog
          state={state}
          webhook={webhooks.find((webhook) => webhook.watches.includes(explained.watch))?.name}
          subject={explained.subject}
          onClose={() => setExplained(undefined)}
        />
      )}
    </>
  );
}
