export type { Context, Owned } from "./controller/context.ts";
export {
  type Controller,
  type ControllerOptions,
  createController,
  type ReconcileResult,
  type Reconciler,
} from "./controller/controller.ts";
export { type Mutation, ObjectGoneError } from "./controller/writer.ts";
export type { Indexer } from "./informer/cache.ts";
export { createInformer } from "./informer/create-informer.ts";
export type { AddedEvent, DeletedEvent, InformerEvent, UpdatedEvent } from "./informer/events.ts";
export type { Informer, InformerEvents, InformerStatus } from "./informer/informer.ts";
export { HandlerError } from "./informer/listeners.ts";
export type { InformerOptions, InformerState, Selection } from "./informer/options.ts";
export type { Clock } from "./kube/clock.ts";
export type { Connection, Fetch } from "./kube/connection.ts";
export { KubeError, type Reason } from "./kube/errors.ts";
export { SelectorError, type Selectors } from "./kube/selectors.ts";
export type { KubeObject, ObjectMeta, OwnerReference } from "./kube/types.ts";
