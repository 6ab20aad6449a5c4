/** Whole-webhook backoff: pure functions that tell a receiver that is down from one that rejects some objects. */
import { z } from "zod";

const probing = z.object({ probes: z.number(), at: z.number() });

export const pace = z.object({
  /** The last answer was a failure. */
  failing: z.boolean(),
  /** Grows with each first attempt that fails. Retries add nothing: a bad object is expected to fail again. */
  strikes: z.number(),
  /** From `Retry-After`. */
  holdUntil: z.number(),
  fresh: probing,
  retry: probing,
});

export type Pace = z.output<typeof pace>;
export type Attempt = "fresh" | "retry";

/** Eight failures in a row make an outage, or 48 of those that blame the request. */
const OUTAGE_STRIKES = 48;
/** A 200 is a failure where an OTLP server has rejected every record. */
const BLAMES_THE_REQUEST = [200, 400, 409, 413, 415, 422];
const LONGEST_PROBE_MS = 600_000;
const LONGEST_RETRY_AFTER_MS = 86_400_000;

/** In an outage one request goes at a time, at growing intervals, and the rest stay in the log. */
export function inOutage(pace: Pace): boolean {
  return pace.strikes >= OUTAGE_STRIKES;
}

/** The earliest time for an attempt. New events and retries have separate intervals, so bad objects delay no good one. */
export function notBefore(pace: Pace, attempt: Attempt): number {
  return Math.max(pace.holdUntil, inOutage(pace) ? pace[attempt].at : 0);
}

export function recovered({ holdUntil }: Pick<Pace, "holdUntil">): Pace {
  return { failing: false, strikes: 0, holdUntil, fresh: { probes: 0, at: 0 }, retry: { probes: 0, at: 0 } };
}

export interface FailedAttempt {
  attempt: Attempt;
  /** It was sent during an outage. */
  probe: boolean;
  status: number | undefined;
  retryAfterMs: number | undefined;
}

export function afterFailure(pace: Pace, failed: FailedAttempt, retrySeconds: number[], now: number): Pace {
  const { attempt, probe, status = 0, retryAfterMs = 0 } = failed;
  const strike = attempt === "retry" ? 0 : BLAMES_THE_REQUEST.includes(status) ? 1 : 6;
  const probes = pace[attempt].probes + (probe ? 1 : 0);
  const seconds = retrySeconds[Math.min(probes, retrySeconds.length - 1)] ?? 1;
  return {
    ...pace,
    failing: true,
    strikes: Math.min(pace.strikes + strike, OUTAGE_STRIKES),
    holdUntil: Math.max(pace.holdUntil, now + Math.min(retryAfterMs, LONGEST_RETRY_AFTER_MS)),
    [attempt]: { probes, at: now + Math.ceil(Math.min(seconds * 1000, LONGEST_PROBE_MS)) },
  };
}
