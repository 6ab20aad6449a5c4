import { useEffect, useRef, useState } from "preact/hooks";
import { type ApiError, hasCode } from "../../../../src/api/index.ts";
import { api, asApiError } from "../api/api.ts";

const POLL_MS = 5000;
/** For what makes Watchpost ask the cluster. */
export const SLOW_POLL_MS = 30_000;
/** Cloudflare counts each request, so a page that is left open asks less often, and a hidden one not at all. */
const IDLE_POLL_MS = 60_000;
const IDLE_AFTER_MS = 120_000;

let usedAt = Date.now();
for (const event of ["pointermove", "pointerdown", "keydown", "visibilitychange"]) {
  addEventListener(event, () => {
    usedAt = Date.now();
  });
}

export interface Loading<T> {
  /** The last good answer. It stays while a later request fails, unless that says that there is no such thing. */
  data?: T | undefined;
  error?: ApiError | undefined;
  reload(): void;
}

/** `last` is what it gave before, for the same key. */
export type Load<T> = (signal: AbortSignal, last: T | undefined) => Promise<T>;

/** Keeps what `load` gives up to date: after each write, and every `pollMs` unless that is 0. `key` names what it loads. */
export function useLoad<T>(key: string | undefined, load: Load<T>, pollMs = POLL_MS): Loading<T> {
  const [state, setState] = useState<{ key?: string; data?: T | undefined; error?: ApiError }>({});
  const [reloads, setReloads] = useState(0);
  const latest = useRef({ load, state });
  latest.current = { load, state };

  useEffect(() => {
    if (!key) return;
    let running: AbortController | undefined;
    let askedAt = 0;
    const refresh = async (): Promise<void> => {
      running?.abort();
      running = new AbortController();
      const { signal } = running;
      const { load, state } = latest.current;
      const last = state.key === key ? state.data : undefined;
      askedAt = Date.now();
      const outcome = await load(signal, last).then(
        (data) => ({ data }),
        (cause: unknown) => {
          const error = asApiError(cause);
          return { error, data: hasCode(error, "Forbidden", "NotFound") ? undefined : last };
        },
      );
      if (signal.aborted) return;
      running = undefined;
      setState({ key, ...outcome });
    };
    const tick = (): void => {
      const waitMs = Date.now() - usedAt > IDLE_AFTER_MS ? IDLE_POLL_MS : pollMs;
      if (pollMs && !running && !document.hidden && Date.now() - askedAt >= waitMs - POLL_MS / 2) void refresh();
    };
    void refresh();
    const timer = setInterval(tick, POLL_MS);
    const stop = new AbortController();
    addEventListener("watchpost:write", refresh, stop);
    addEventListener("visibilitychange", tick, stop);
    return () => {
      running?.abort();
      stop.abort();
      clearInterval(timer);
    };
  }, [key, pollMs, reloads]);

  const { data, error } = state.key === key ? state : {};
  return { data, error, reload: () => setReloads((count) => count + 1) };
}

export function useQuery<T>(path: string | undefined, pollMs = POLL_MS): Loading<T> {
  return useLoad(path, (signal) => api.json<T>("GET", path ?? "", { signal }), pollMs);
}
