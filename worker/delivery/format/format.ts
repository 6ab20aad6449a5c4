import type { Event } from "../../log/index.ts";

/** Writes the body of a request. */
export interface Format {
  contentType: string;
  /** One event's part. `onError` hears of an expression that failed, for which a default stands in. */
  write(event: Event, onError: (error: unknown) => void): string;
  join(parts: string[]): string;
}
