/** A webhook receiver that finds each pod's stamp without parsing the body, and checks a sample of requests in full. */
import type { IncomingMessage, ServerResponse } from "node:http";
import { Webhook } from "standardwebhooks";
import { now } from "../timing.ts";
import { INDEX_DIGITS, STAMP, VERSION_DIGITS } from "./pod.ts";
import { eventAt, type Timeline } from "./timeline.ts";

export const SECRET = `whsec_${btoa("a key for benchmarks only")}`;
const MARK = Buffer.from(`"${STAMP}":"`);
const CHECK_EVERY = 500;

export class Receiver {
  readonly #timeline: Timeline;
  readonly #existing = new Set<number>();
  readonly #held: ServerResponse[] = [];
  readonly #last: Float64Array;
  /** When each event first came, by its number. */
  readonly arrivals = new Map<number, number>();
  readonly faults: string[] = [];
  requests = 0;
  repeats = 0;
  lastArrival = 0;
  /** How long it takes to answer. While infinite, it neither answers nor counts. */
  #delayMs = 0;

  constructor(timeline: Timeline) {
    this.#timeline = timeline;
    this.#last = new Float64Array(timeline.pods);
  }

  /** Pods that came as they were before any event. */
  get existing() {
    return this.#existing.size;
  }

  /** Pods whose last delivery is not their present version. */
  get stale() {
    return this.#last.filter((version, index) => eventAt(version) !== eventAt(this.#timeline.versionOfPod(index)))
      .length;
  }

  /** Whether any request has come, answered or not. */
  get asked() {
    return this.requests + this.#held.length > 0;
  }

  delay(ms: number) {
    this.#delayMs = ms;
    for (const response of this.#held.splice(0)) response.writeHead(503).end();
  }

  handle = (request: IncomingMessage, response: ServerResponse) => {
    const chunks: Buffer[] = [];
    request.on("data", (chunk) => chunks.push(chunk));
    request.on("end", () => {
      if (this.#delayMs === Number.POSITIVE_INFINITY) return void this.#held.push(response);
      const body = chunks.length === 1 ? chunks[0] : Buffer.concat(chunks);
      this.#record(body);
      if (this.#delayMs > 0) setTimeout(() => response.writeHead(204).end(), this.#delayMs);
      else response.writeHead(204).end();
      if (this.requests++ % CHECK_EVERY === 0) this.#check(body, request);
    });
  };

  #record(body: Buffer) {
    const time = now();
    for (let at = body.indexOf(MARK); at >= 0; at = body.indexOf(MARK, at)) {
      at += MARK.length;
      const stamp = body.toString("latin1", at, at + INDEX_DIGITS + 1 + VERSION_DIGITS);
      const [index, version] = stamp.split(".").map(Number);
      const event = eventAt(version);
      if (event === 0 ? this.#existing.has(index) : this.arrivals.has(event)) {
        this.repeats++;
        continue;
      }
      if (event === 0) this.#existing.add(index);
      else this.arrivals.set(event, time);
      this.#last[index] = version;
      this.lastArrival = time;
    }
  }

  #check(body: Buffer, { headers }: IncomingMessage) {
    try {
      const [{ specversion, type, data }] = [
        new Webhook(SECRET).verify(body, headers as Record<string, string>),
      ].flat() as {
        specversion: string;
        type: string;
        data: { object?: { spec?: object; status?: object } };
      }[];
      if (type === "dev.watchpost.watch.synced") return;
      if (specversion !== "1.0" || !data.object?.spec || !data.object.status) throw new Error("not a whole pod");
    } catch (error) {
      this.faults.push(String(error));
    }
  }
}
