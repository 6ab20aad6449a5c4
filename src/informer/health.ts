import type { Clock } from "../kube/clock.ts";
import type { KubeError, Reason } from "../kube/errors.ts";

export type Phase = "syncing" | "live" | "retrying";

export interface Problem {
  reason: Reason;
  message: string;
  /** An ISO 8601 time. */
  at: string;
}

export interface StreamStatus {
  phase: Phase;
  /** An ISO 8601 time. With several streams, that of the one heard from longest ago. */
  lastContactAt: string | null;
  lastError: Problem | null;
}

/** An unreadable entry is repaired within seconds, and would otherwise vanish from the status unseen. */
const WARNING_MS = 3_600_000;

/** What a reflector can say of itself. */
export class Health {
  readonly #clock: Clock;
  #phase: Phase = "syncing";
  #failure: Problem | undefined;
  #warning: Problem | undefined;
  contactAt: number | undefined;
  relists = 0;
  rewinds = 0;
  /** Watch events that were dropped because they held nothing new. */
  replays = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get phase(): Phase {
    return this.#failure ? "retrying" : this.#phase;
  }

  get problem(): Problem | undefined {
    const recent = this.#warning && this.#clock.now() - Date.parse(this.#warning.at) < WARNING_MS;
    return this.#failure ?? (recent ? this.#warning : undefined);
  }

  contact(): void {
    this.contactAt = this.#clock.now();
  }

  listed(): void {
    this.#failure = undefined;
  }

  /** A failure stays until the watch has proved itself, since many come after the headers. */
  opened(): void {
    this.contact();
    this.#phase = "live";
  }

  live(): void {
    this.#phase = "live";
    this.#failure = undefined;
  }

  failed(error: KubeError): void {
    this.#phase = "syncing";
    this.#failure = this.#describe(error);
  }

  warn(error: KubeError): void {
    this.#warning = this.#describe(error);
  }

  #describe({ reason, message }: KubeError): Problem {
    return { reason, message, at: new Date(this.#clock.now()).toISOString() };
  }
}

/** A watch is as healthy as the worst of its streams. */
export function combineHealth(streams: readonly Health[]): StreamStatus {
  const worst = streams.find((s) => s.phase === "retrying") ?? streams.find((s) => s.phase === "syncing");
  const contactAt = Math.min(...streams.map((s) => s.contactAt ?? Number.POSITIVE_INFINITY));
  return {
    phase: worst?.phase ?? (streams.length > 0 ? "live" : "syncing"),
    lastContactAt: Number.isFinite(contactAt) ? new Date(contactAt).toISOString() : null,
    lastError: worst?.problem ?? streams.find((s) => s.problem)?.problem ?? null,
  };
}
