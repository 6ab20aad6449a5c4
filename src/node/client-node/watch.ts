import type { KubeConfig } from "@kubernetes/client-node";
import { createClient } from "../../kube/client.ts";
import { LineSplitter } from "../../kube/framing.ts";
import { isRecord, parseOrUndefined } from "../../kube/json.ts";
import { connect, type NodeConnection } from "../kubeconfig/connection.ts";
import { asClientNodeError } from "./list-watch.ts";
import { addAliases } from "./renamed-fields.ts";
import { keepFieldsInWrites, requireSafeWrites } from "./typed-writes.ts";

export type WatchQuery = Record<string, string | number | boolean | undefined>;
// biome-ignore lint/suspicious/noExplicitAny: client-node's own signature, which its users' callbacks rely on
type Loose = any;

/** The longest that the server keeps a watch open, unless it is told. */
const SERVER_TIMEOUT_SECONDS = 3600;
const GRACE_SECONDS = 15;

/**
 * Takes the place of the class with this name in `@kubernetes/client-node`: one request, with each event as the server
 * sent it. It does not reconnect. A `ListWatch` does.
 *
 * @example
 * await new Watch(config).watch("/api/v1/pods", {}, (type, pod) => console.log(type, pod.metadata.name), console.error);
 */
export class Watch {
  static SERVER_SIDE_CLOSE: object = { error: "Connection closed on server" };
  config: KubeConfig;
  #last: { config: KubeConfig; connection: NodeConnection } | undefined;

  constructor(config: KubeConfig) {
    this.config = config;
    if (config.getCurrentCluster()) this.#connection();
    requireSafeWrites(config);
  }

  /** Resolves when the server has answered. `done` is called once: with `null` at the end of the stream, or with an error. */
  async watch(
    path: string,
    queryParams: WatchQuery,
    callback: (phase: string, apiObj: Loose, watchObj?: Loose) => void,
    done: (error: Loose) => void,
  ): Promise<AbortController> {
    const client = createClient(this.#connection());
    await keepFieldsInWrites();
    const [pathname = "", search] = path.split("?");
    const given = Object.entries(queryParams ?? {}).flatMap(([name, value]) =>
      value === undefined ? [] : [[name, `${value}`]],
    );
    const query = { ...Object.fromEntries(new URLSearchParams(search)), watch: "true", ...Object.fromEntries(given) };
    const controller = new AbortController();
    const lines = new LineSplitter((line) => {
      const event = parseOrUndefined(line);
      if (!isRecord(event) || !isRecord(event.object) || controller.signal.aborted) return;
      addAliases(event.object);
      (async () => callback(`${event.type}`, event.object, event))().catch(console.error);
    });
    const silenceMs = ((Number(query.timeoutSeconds) || SERVER_TIMEOUT_SECONDS) + GRACE_SECONDS) * 1000;
    const request = {
      action: `watch ${pathname}`,
      path: pathname.replace("/namespaces//", "/"),
      query,
      silenceMs,
      signal: controller.signal,
    };
    await new Promise<void>((answered) => {
      void client
        .stream(request, (bytes) => void lines.push(bytes), answered)
        .then(() => null, asClientNodeError)
        .then(done)
        .finally(answered);
    });
    return controller;
  }

  /** It follows `config` to another cluster. */
  #connection(): NodeConnection {
    const { config } = this;
    if (this.#last?.config !== config || this.#last.connection.server !== config.getCurrentCluster()?.server) {
      this.#last = { config, connection: connect(config) };
    }
    return this.#last.connection;
  }
}
