import { type Connection, createController, type KubeObject } from "watchpost";

interface Widget extends KubeObject {
  metadata: { name: string; uid: string; generation: number };
  spec: { size: number };
  status?: { observedGeneration?: number };
}

/** Something outside the cluster, which must not outlive its Widget. */
interface Disks {
  ensure(id: string, size: number): Promise<void>;
  remove(id: string): Promise<void>;
}

export function createOperator(connection: Connection, disks: Disks) {
  return createController<Widget>({
    connection,
    resource: "widgets.example.com",
    finalizer: { name: "example.com/disk", cleanup: (widget) => disks.remove(widget.metadata.uid) },
    async reconcile({ metadata, spec }, context) {
      await disks.ensure(metadata.uid, spec.size);
      await context.updateStatus((widget) => {
        widget.status = { ...widget.status, observedGeneration: metadata.generation };
      });
    },
  });
}
