import { systemClock, unlessAborted } from "../../kube/clock.ts";
import { statusError } from "../../kube/errors.ts";
import type { Selectors } from "../../kube/selection.ts";
import type { Source } from "../../kube/source.ts";
import { type KubeObject, versionOf } from "../../kube/types.ts";
import { CallbackError, callList, type ListFunction } from "./list-function.ts";
import { toPlainJson } from "./plain-json.ts";
import type { Watch } from "./watch.ts";

export interface CustomWatchOptions extends Selectors {
  path: string;
  watch: Pick<Watch, "watch">;
  list: ListFunction;
}

/** A source over a program's own `watch`, such as a test's double. It cannot ask the server anything, so it trusts the list. */
export function createCustomSource({ path, watch, list, labelSelector, fieldSelector }: CustomWatchOptions): Source {
  const describe = (verb: string): string => `${verb} ${path}`;
  return {
    describe,
    connect: async () => true,
    currentVersion: async () => undefined,
    lacks: async () => false,
    has: async () => false,
    async list(at, sink, signal) {
      if (at) return undefined;
      const { apiVersion, kind, items, resourceVersion } = await callList(list, describe("list"), systemClock, signal);
      const identity = apiVersion && kind && { apiVersion, kind };
      for (const item of items) sink.object("ADDED", { ...identity, ...(toPlainJson(item) as KubeObject) }, 0);
      return { resourceVersion };
    },
    async watch(resourceVersion = "", sink, signal) {
      const { promise: ended, resolve, reject } = Promise.withResolvers<void>();
      let isOpen = true;
      const onEvent = (type: string, object: KubeObject & { code?: number }): void => {
        if (!isOpen) return;
        if (type === "ERROR") reject(statusError(describe("watch"), object.code ?? 500, { ...object, kind: "Status" }));
        if (type === "BOOKMARK") sink.bookmark(versionOf(object) ?? "", object);
        if (type === "ADDED" || type === "MODIFIED" || type === "DELETED") sink.object(type, object, 0);
        void sink.pause();
      };
      const onDone = (cause?: { name?: string; code?: unknown; statusCode?: unknown }): void => {
        const reason = [cause?.code, cause?.statusCode].includes(410) ? "Expired" : "Unreachable";
        // client-node's own watch times out after half a minute of silence.
        if (!cause || cause.name === "TimeoutError") resolve();
        else reject(new CallbackError(reason, `cannot ${describe("watch")}`, { cause }));
      };
      const selectors = Object.entries({ labelSelector, fieldSelector }).filter(([, value]) => value !== undefined);
      const query = { resourceVersion, ...Object.fromEntries(selectors) };
      const request = Promise.resolve(watch.watch(path, query, onEvent, onDone));
      request.then(() => isOpen && sink.opened(), onDone);
      await unlessAborted(ended, signal).finally(() => {
        isOpen = false;
        request.then((controller) => controller?.abort()).catch(() => {});
      });
    },
  };
}
