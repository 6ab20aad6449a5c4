import type { VNode } from "preact";
import type { Watch } from "../../../../src/api/index.ts";
import { shownColumns } from "../../../../src/display/columns/index.ts";
import { type KubeObject, keyOf } from "../../../../src/kube/types.ts";
import { age } from "../format.ts";
import { Chips } from "../ui/chips.tsx";
import { Table } from "../ui/table.tsx";
import { watchOfObject } from "../watches/sets.ts";
import { linkToObject } from "./links.ts";

const pairs = (labels: object | undefined): string[] => Object.entries(labels ?? {}).map((pair) => pair.join("="));

interface Props {
  watches: Watch[];
  watch: Watch;
  objects: KubeObject[];
  /** The moment that ages count up to. */
  now: number;
}

export function ObjectTable({ watches, watch, objects, now }: Props): VNode {
  const isMixed = watch.status.members !== undefined;
  const columns = shownColumns(objects[0] ?? {}, {
    ...watch.status,
    metadataOnly: isMixed || watch.metadataOnly,
  }).filter(
    ({ name, priority, cell }) =>
      priority === 0 && !["Name", "Age"].includes(name) && objects.some((each) => cell(each, now) !== ""),
  );
  return (
    <div class="card">
      <Table<KubeObject>
        label="Objects"
        items={objects}
        columns={{
          Name: (object) => (
            <a class="link" href={linkToObject(watchOfObject(watches, watch.name, object), keyOf(object))}>
              {object.metadata?.name}
            </a>
          ),
          ...(isMixed && { Kind: ({ kind }) => kind }),
          ...(objects.some(({ metadata }) => metadata?.namespace) && {
            Namespace: ({ metadata }) => metadata?.namespace,
          }),
          ...Object.fromEntries(
            columns.map(({ name, cell }) => [name, (each: KubeObject) => String(cell(each, now) ?? "").slice(0, 200)]),
          ),
          Labels: ({ metadata }) => <Chips items={pairs(metadata?.labels)} most={2} />,
          Age: ({ metadata: { creationTimestamp } = {} }) =>
            creationTimestamp && <span class="whole">{age(creationTimestamp, now)}</span>,
        }}
      />
    </div>
  );
}
