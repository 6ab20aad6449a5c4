/**
 * The informer's contract:
 *
 * - For each object, events run `added`, any number of `updated`, `deleted`. A name with a new UID is a new object.
 * - A reconnect or relist gives no event unless the cluster changed, and no version follows a newer one unless its
 *   cause is `rewind`.
 * - When a handler runs, the cache already shows its event or a later one. There is no event and no answer until the
 *   first list is complete.
 * - It never gives up. What is wrong shows in `status` and goes to the `error` listeners.
 */
import type { KubeObject } from "../kube/types.ts";
import type { AddedEvent, DeletedEvent, InformerEvent, UpdatedEvent } from "./events.ts";
import type { InformerState } from "./options.ts";
import type { StreamStatus } from "./reflector/health.ts";

export interface InformerEvents<T> {
  added: AddedEvent<T>;
  updated: UpdatedEvent<T>;
  deleted: DeletedEvent<T>;
  /** A `KubeError` or a `HandlerError`. The informer retries by itself. */
  error: Error;
  /** A watch connection is about to be opened. */
  connect: undefined;
}

export interface InformerStatus extends Omit<StreamStatus, "phase"> {
  phase: StreamStatus["phase"] | "stopped";
  synced: boolean;
  /** Events that the handlers have not finished with. */
  pending: number;
  /** How often it has listed again after the first list. */
  relists: number;
  /** How often the cluster was found restored to an earlier state. */
  rewinds: number;
}

export interface StartOptions {
  /** Also wait until the cache shows all that the server holds now. It costs one list of metadata. */
  catchUp?: boolean | undefined;
}

/** A cache of one resource that follows the cluster. Its objects are shared: copy one before you change it. */
export interface Informer<T extends KubeObject = KubeObject> {
  /**
   * Adds a handler, and returns a function that removes it. One that throws or rejects is called again with backoff;
   * later events of that object wait, and other objects do not. Add handlers before `start()` to see the first list.
   *
   * @example
   * informer.on("updated", ({ object, oldObject }) => console.log(oldObject.status, object.status));
   */
  on<Type extends keyof InformerEvents<T>>(
    type: Type,
    handler: (event: InformerEvents<T>[Type]) => unknown,
  ): () => void;
  /**
   * Resolves once the cache is complete, which a resumed one is at once. It rejects if it is stopped before then, or if
   * its checkpoint cannot be loaded. Calling it again starts nothing.
   *
   * @example
   * await informer.start({ catchUp: true }); // the cache now shows what happened while the program was down
   */
  start(options?: StartOptions): Promise<void>;
  /** Closes the connections, ends each `for await` and saves the checkpoint. The cache stays, and `start()` resumes from it. */
  stop(): Promise<void>;
  readonly status: InformerStatus;
  /** Takes a name and its namespace, or a key. */
  get(name: string, namespace?: string): T | undefined;
  /** The objects of one namespace, or of all. */
  list(namespace?: string): T[];
  /** The objects for which an indexer of the `indexes` option gave this value. */
  byIndex(index: string, value: string): T[];
  /** Whether the cache has caught up with a version of an object, such as the answer to a write. */
  hasSeen(object: KubeObject): boolean;
  /** The whole state as plain JSON. Passed as the `state` option, it resumes with no list and no false event. */
  snapshot(): InformerState<T>;
  /** Starts the informer, and yields an `added` for each cached object and then every change. */
  [Symbol.asyncIterator](): AsyncIterator<InformerEvent<T>, undefined>;
}
