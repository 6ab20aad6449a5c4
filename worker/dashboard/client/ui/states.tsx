import type { ComponentChildren, VNode } from "preact";
import { sentence } from "../format.ts";
import type { Query } from "../hooks/use-query.ts";
import { Button } from "./button.tsx";
import { Notice } from "./notice.tsx";

export function Empty({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children}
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
            <Button onClick={reload}>Try again</Button>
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
