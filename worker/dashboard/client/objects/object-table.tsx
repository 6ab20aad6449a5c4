import type { VNode } from "preact";
import { type KubeObject, keyOf } from "../../../../src/kube/types.ts";
import { age } from "../format.ts";
import { Chips } from "../ui/chips.tsx";
import { Table } from "../ui/table.tsx";
import { statusOf } from "./status-of.ts";

const pairs = (labels: object | undefined): string[] => Object.entries(labels ?? {}).map((pair) => pair.join("="));

export function ObjectTable({ objects, onOpen }: { objects: KubeObject[]; onOpen(object: KubeObject): void }): VNode {
  return (
    <div class="card flush">
      <Table<KubeObject>
        label="Objects"
        items={objects}
        keyOf={keyOf}
        columns={{
          Name: (object) => (
            <button type="button" class="link" onClick={() => onOpen(object)}>
              {object.metadata?.name}
            </button>
          ),
          ...(objects.some(({ metadata }) => metadata?.namespace) && {
            Namespace: ({ metadata }) => metadata?.namespace,
          }),
          ...(objects.some(statusOf) && { Status: statusOf }),
          Labels: ({ metadata }) => <Chips items={pairs(metadata?.labels)} most={3} />,
          Age: ({ metadata }) =>
            metadata?.creationTimestamp && <span class="whole">{age(metadata.creationTimestamp)}</span>,
        }}
      />
    </div>
  );
}
