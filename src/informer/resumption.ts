/** What an informer may take over from a state that an earlier one saved. */
import { type KubeObject, keyOf } from "../kube/types.ts";
import type { InformerState, Origin } from "./options.ts";

function withUpdates<T extends KubeObject>({ updates = [], ...state }: InformerState<T>): InformerState<T> {
  const objects = new Map(state.objects.map((object) => [keyOf(object), object]));
  for (const { events, touched } of updates) {
    for (const { type, key, object } of events) {
      if (type === "deleted") objects.delete(key);
      else objects.set(key, object);
    }
    for (const object of touched) objects.set(keyOf(object), object);
  }
  return {
    ...state,
    checkpoints: updates.at(-1)?.checkpoints ?? state.checkpoints,
    objects: [...objects.values()],
    pending: state.pending.concat(updates.flatMap(({ events }) => events)),
  };
}

/** A state of another origin keeps its objects, for a list to be compared with, but not its versions. */
export function resumable<T extends KubeObject>(saved: InformerState<T>, origin: Origin): InformerState<T> {
  const state = withUpdates(saved);
  const { server = origin.server, transform = origin.transform, scope } = state;
  if (transform === origin.transform) return server === origin.server ? state : { ...state, checkpoints: [] };
  // As after a restore, the same version may now have other content.
  return { ...state, checkpoints: scope.namespaces.map((namespace) => [namespace, { mustList: true, rewound: true }]) };
}
