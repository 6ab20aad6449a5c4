import type { ComponentChildren, VNode } from "preact";
import type { List } from "../api/types.ts";
import { sentence } from "../format.ts";
import type { Query } from "../hooks/use-query.ts";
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
export function Loaded<T>({ query, children }: { query: Query<T>; children: (data: T) => ComponentChildren }): VNode {
  const { data, error, reload } = query;
  return (
    <>
      {error && (
        <Notice tone="bad">
          <div class="row">
            <p class="grow">
              {sentence(error)} {data !== undefined && "What you see is the last answer."}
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
  query: Query<List<Item>>;
  empty: VNode;
  children(items: Item[]): VNode;
}

export function LoadedList<Item>({ query, empty, children }: ListProps<Item>): VNode {
  return <Loaded query={query}>{({ items }) => (items.length > 0 ? children(items) : empty)}</Loaded>;
}

export function NeedsWatch({ cluster }: { cluster: string }): VNode {
  return (
    <Empty title="Nothing is watched yet">
      Objects and events come from watches. <a href={linkTo(cluster, "watches")}>Add a watch</a> first.
    </Empty>
  );
}
