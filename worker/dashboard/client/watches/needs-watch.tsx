import type { VNode } from "preact";
import { linkTo } from "../shell/route.ts";
import { Empty } from "../ui/states.tsx";

export function NeedsWatch({ cluster }: { cluster: string }): VNode {
  return (
    <Empty title="Nothing is watched yet">
      <p>
        Objects and events come from watches. <a href={linkTo(cluster, "watches")}>Add a watch</a> first.
      </p>
    </Empty>
  );
}
