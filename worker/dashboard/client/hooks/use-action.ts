import { useEffect, useRef, useState } from "preact/hooks";
import type { ApiError } from "../../../../src/api/index.ts";
import { asApiError } from "../api/api.ts";
import { announce } from "../shell/announcements.tsx";

export interface Action {
  busy: boolean;
  /** What the last piece of work had to say. */
  done?: string | undefined;
  error?: ApiError;
  /** Does nothing while earlier work runs, so a double click writes once. */
  run(work: () => Promise<unknown>): void;
}

/**
 * Tracks work that the user starts. A string that the work returns is its message of success. If whatever started it is
 * gone by the end, as a dialog that was closed, the outcome is announced for the whole page.
 */
export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "run">>({ busy: false });
  const now = useRef({ isBusy: false, isGone: false }).current;
  useEffect(() => {
    // A later write may have mended what failed, or undone what was done.
    const forget = (): void => setState((last) => (last.done || last.error ? { busy: false } : last));
    addEventListener("watchpost:write", forget);
    return () => {
      now.isGone = true;
      removeEventListener("watchpost:write", forget);
    };
  }, []);
  const end = ({ done, error }: Partial<Action>): void => {
    now.isBusy = false;
    if (!now.isGone) setState({ busy: false, done, error });
    else if (error) announce({ tone: "bad", text: `That did not work: ${error.message}` });
    else if (done) announce({ tone: "good", text: done });
  };
  const run: Action["run"] = (work) => {
    if (now.isBusy) return;
    now.isBusy = true;
    setState({ busy: true });
    work().then(
      (result) => end({ done: typeof result === "string" ? result : undefined }),
      (error: unknown) => end({ error: asApiError(error) }),
    );
  };
  return { ...state, run };
}
