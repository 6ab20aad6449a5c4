import type { KubeError, Reason } from "../../kube/errors.ts";

export interface Problem {
  reason: Reason;
  message: string;
  /** An ISO 8601 time. */
  at: string;
}

/** What a reflector says of itself. */
export interface Health {
  /** Endless while a watch is open. After that, a moment is left for the reconnect. */
  liveUntil: number;
  failure?: Problem | undefined;
  /** An entry that could not be read. The stream goes on. */
  warning?: Problem;
  contactAt?: number | undefined;
  relists: number;
  rewinds: number;
  /** Watch events that were dropped because they held nothing new. */
  replays: number;
}

export interface StreamStatus {
  phase: "syncing" | "live" | "retrying";
  /** An ISO 8601 time. With several streams, that of the one heard from longest ago. */
  lastContactAt: string | null;
  lastError: Problem | null;
}

/** An unreadable entry is repaired within seconds, and would otherwise vanish from the status unseen. */
const WARNING_MS = 3_600_000;

export function newHealth(): Health {
  return { liveUntil: 0, relists: 0, rewinds: 0, replays: 0 };
}

export function problemOf({ reason, message }: KubeError, now: number): Problem {
  return { reason, message, at: new Date(now).toISOString() };
}

/** A watch is as healthy as the worst of its streams. */
export function statusOf(streams: readonly Health[], now: number): StreamStatus {
  const failure = streams.find((s) => s.failure)?.failure;
  const warning = streams.find((s) => s.warning && now - Date.parse(s.warning.at) < WARNING_MS)?.warning;
  const contactAt = Math.min(...streams.map((s) => s.contactAt ?? Infinity));
  return {
    phase: failure ? "retrying" : streams.every((s) => now < s.liveUntil) ? "live" : "syncing",
    lastContactAt: contactAt < Infinity ? new Date(contactAt).toISOString() : null,
    lastError: failure ?? warning ?? null,
  };
}
