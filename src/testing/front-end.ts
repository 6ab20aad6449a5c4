import { onAbort } from "../kube/clock.ts";
import { joinKey } from "../kube/types.ts";
import { discovery } from "./discovery.ts";
import { type Exchange, jsonReply, type Parts, type Reply } from "./exchange.ts";
import { type Fault, matchesRequest, networkError, type RequestMatch } from "./faults.ts";
import { list } from "./list.ts";
import { metadataOf, wantsMetadata } from "./read-options.ts";
import { parseRequest, type SimulatedRequest } from "./request.ts";
import { StatusError, unknownPath } from "./status.ts";
import { Watch } from "./watch.ts";
import { Wire } from "./wire.ts";
import { write } from "./write.ts";

const PROXY_PAGE = "<!DOCTYPE html>\n<html><head><title>Gateway error</title></head><body>No upstream</body></html>\n";

interface Rule {
  match: RequestMatch;
  fault: Fault;
  left: number;
}

/** The HTTP side of the simulated server: connections, faults, authentication and routing. */
export class FrontEnd {
  readonly requests: SimulatedRequest[] = [];
  readonly watches = new Set<Watch>();
  /** Faults that wait for a request. The oldest rule that matches is used. */
  readonly faults = new Set<Rule>();
  token: string | undefined;
  listening = true;
  readonly #parts: Parts;
  /** For each request in progress, a function that resets its connection. */
  readonly #resets = new Set<() => void>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async fetch(url: string, init: RequestInit): Promise<Response> {
    const signal = init.signal ?? undefined;
    const body = typeof init.body === "string" ? init.body : init.body ? await new Response(init.body).text() : "";
    signal?.throwIfAborted();
    const request = parseRequest(url, init, body, this.#parts.clock.now());
    this.requests.push(request);
    if (!this.listening) throw networkError("ECONNREFUSED");
    const rule = [...this.faults].find(({ match }) => matchesRequest(match, request));
    if (rule && --rule.left <= 0) this.faults.delete(rule);
    const fault = rule?.fault;
    if (fault?.type === "refuse") throw networkError("ECONNREFUSED");
    if (fault?.type === "hang" && fault.afterBytes === undefined) await this.#stall(signal);
    if (fault?.type === "delay") await this.#stall(signal, fault.ms);
    return this.#respond(request, fault, signal);
  }

  resetConnections(): void {
    for (const reset of this.#resets) reset();
  }

  /** Calls `fail` on an abort or a reset, until the returned function is called. */
  #onInterrupt(signal: AbortSignal | undefined, fail: (reason: unknown) => void): () => void {
    const reset = (): void => fail(networkError("ECONNRESET"));
    this.#resets.add(reset);
    const unlisten = onAbort(signal, () => fail(signal?.reason));
    return () => {
      this.#resets.delete(reset);
      unlisten();
    };
  }

  async #stall(signal: AbortSignal | undefined, ms?: number): Promise<void> {
    const { promise, resolve, reject } = Promise.withResolvers<void>();
    const cancel = ms === undefined ? undefined : this.#parts.clock.after(ms, resolve);
    const release = this.#onInterrupt(signal, reject);
    await promise.finally(() => {
      cancel?.();
      release();
    });
  }

  #respond(request: SimulatedRequest, fault: Fault | undefined, signal: AbortSignal | undefined): Response {
    const wire = new Wire(request, fault, () => this.#chunkSize());
    const { status = 200, headers, body } = this.#reply({ ...this.#parts, request, fault, wire });
    if (body !== undefined) {
      wire.write(body);
      wire.end();
    }
    request.status = status;
    wire.onClose(this.#onInterrupt(signal, (reason) => wire.destroy(reason)));
    return new Response(wire.stream, { status, headers: { "content-type": "application/json", ...headers } });
  }

  #chunkSize(): number {
    const size = this.#parts.behavior.chunkSize ?? Infinity;
    return Math.max(1, Math.ceil(typeof size === "number" ? size : this.#parts.random() * size.max));
  }

  #reply(exchange: Exchange): Reply {
    const { request, fault } = exchange;
    if (fault?.type === "html") {
      const { status = 502, body = PROXY_PAGE } = fault;
      const headers = Object.entries(fault.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value]);
      return { status, headers: { "content-type": "text/html", ...Object.fromEntries(headers) }, body };
    }
    try {
      if (fault?.type === "status") throw new StatusError(fault.status, fault.message, fault);
      if (this.token !== undefined && request.headers.authorization !== `Bearer ${this.token}`) {
        throw new StatusError(401);
      }
      return this.#route(exchange);
    } catch (error) {
      if (!(error instanceof StatusError)) throw error;
      const headers = error.retryAfter === undefined ? undefined : { "retry-after": `${error.retryAfter}` };
      return { ...jsonReply(error, error.code), headers };
    }
  }

  #route(exchange: Exchange): Reply {
    const { request, store, registry, wire } = exchange;
    const { verb, group, version, namespace, name = "", subresource } = request;
    if (verb === "discovery") return discovery(exchange);
    const table = store.tables.find(
      ({ resource }) =>
        resource.plural === request.resource && resource.group === group && resource.version === version,
    );
    if (!table || (namespace && !table.resource.namespaced)) throw unknownPath();
    if (subresource && !(subresource === "status" && table.resource.status)) throw unknownPath();

    if (verb === "list") return list(exchange, table);
    if (verb === "write") return write(request, table, registry);
    if (verb === "get") {
      const object = registry.read(table, joinKey(namespace, name));
      return jsonReply(wantsMetadata(request) ? metadataOf(object) : object);
    }
    const watch = new Watch(exchange, table);
    this.watches.add(watch);
    wire.onClose(() => this.watches.delete(watch));
    return {};
  }
}
