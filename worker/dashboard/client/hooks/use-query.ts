import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../../../../src/kube/errors.ts";
import { request } from "../api/request.ts";

const POLL_MS = 5000;
/** Cloudflare counts each request, so a page that is left open asks less often, and a hidden one not at all. */
const IDLE_POLL_MS = 60_000;
const IDLE_AFTER_MS = 120_000;

let usedAt = Date.now();
for (const event of ["pointermove", "pointerdown", "keydown", "visibilitychange"]) {
  addEventListener(event, () => {
    usedAt = Date.now();
  });
}

export interface Query<T> {
  /** The last good answer. It stays while a later request fails. */
  data?: T | undefined;
  error?: string | undefined;
  reload(): void;
}

/** Reads a path, and again after each write. With `poll` it also keeps the answer fresh. */
export function useQuery<T>(path: string | undefined, { poll = false } = {}): Query<T> {
  const [state, setState] = useState<{ path?: string; data?: T | undefined; error?: string }>({});
  const [reloads, setReloads] = useState(0);

  useEffect(() => {
    if (!path) return;
    let running: AbortController | undefined;
    let askedAt = 0;
    const load = async (): Promise<void> => {
      running?.abort();
      running = new AbortController();
      const { signal } = running;
      askedAt = Date.now();
      const outcome = await request<T>("GET", path, { signal }).then(
        (data) => ({ data }),
        (error: unknown) => ({ error: messageOf(error) }),
      );
      if (signal.aborted) return;
      running = undefined;
      setState((last) => ({ path, data: last.path === path ? last.data : undefined, ...outcome }));
    };
    const tick = (): void => {
      const idle = Date.now() - usedAt > IDLE_AFTER_MS;
      if (!running && !document.hidden && (!idle || Date.now() - askedAt >= IDLE_POLL_MS)) void load();
    };
    void load();
    const timer = poll ? setInterval(tick, POLL_MS) : undefined;
    addEventListener("watchpost:write", load);
    return () => {
      running?.abort();
      clearInterval(timer);
      removeEventListener("watchpost:write", load);
    };
  }, [path, poll, reloads]);

  const { data, error } = state.path === path ? state : {};
  return { data, error, reload: () => setReloads((count) => count + 1) };
}
