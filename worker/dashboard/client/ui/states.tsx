import type { ComponentChildren, VNode } from "preact";
import type { Watch } from "../../../../src/api/index.ts";
import { age, sentence } from "../format.ts";
import type { Loading } from "../hooks/use-query.ts";
import { linkTo } from "../shell/route.ts";
import { Notice } from "./notice.tsx";

export function Empty({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

/** Shows a query's answer, or that it is loading, or why it failed. An older answer stays below the failure. */
export function Loaded<T>({ query, children }: { query: Loading<T>; children: (data: T) => ComponentChildren }): VNode {
  const { data, error, reload } = query;
  return (
    <>
      {error && (
        <Notice tone="bad">
          <div class="row failed">
            <p class="grow">
              {sentence(error.message)} {data !== undefined && "What you see is the last answer."}
            </p>
            <button type="button" onClick={reload}>
              Try again
            </button>
          </div>
        </Notice>
      )}
      {data !== undefined && children(data)}
      {data === undefined && !error && (
        <p class="loading" role="status">
          Loading…
        </p>
      )}
    </>
  );
}

interface ListProps<Item> {
  query: Loading<{ items: Item[] }>;
  empty: VNode;
  children(items: Item[]): VNode;
}

export function LoadedList<Item>({ query, empty, children }: ListProps<Item>): VNode {
  return <Loaded query={query}>{({ items }) => (items.length > 0 ? children(items) : empty)}</Loaded>;
}

/** For an address that names something which is gone. */
export function Missing({ noun, name }: { noun: string; name: string }): VNode {
  return (
    <Empty title={`There is no ${noun} “${name}”`}>It may have been deleted, or lie outside this token's scope.</Empty>
  );
}

/** Says so if any of the watches that a view draws on is not live. */
export function StaleNotice({ watches }: { watches: Watch[] }): VNode | null {
  const [first, ...others] = watches.filter(({ status }) =>
    status.synced ? status.phase !== "live" : status.phase === "retrying",
  );
  if (!first) return null;
  const { phase, lastContactAt, synced, members } = first.status;
  const isBlank = !synced || members?.length === 0;
  return (
    <Notice tone="warn">
      The watch {first.name} is {phase}
      {others.length > 0 && `, like ${others.length} more`}, so this may be {isBlank ? "incomplete" : "out of date"}.
      {isBlank && " It has nothing on record."}
      {!isBlank && lastContactAt && ` Its last contact was ${age(lastContactAt)} ago.`}
    </Notice>
  );
}

export function NeedsWatch({ cluster }: { cluster: string }): VNode {
  return (
    <Empty title="Nothing is watched yet">
      Objects and events come from watches. <a href={linkTo(cluster, "watches")}>Add a watch</a> first.
    </Empty>
  );
}
