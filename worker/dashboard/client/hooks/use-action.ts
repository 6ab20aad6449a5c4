import { useState } from "preact/hooks";
import { messageOf } from "../../../../src/kube/errors.ts";
import type { FieldError } from "../../../base/refusal.ts";
import { ApiError } from "../api/request.ts";

export interface Action {
  busy: boolean;
  /** What the last piece of work had to say. */
  done?: string | undefined;
  error?: string;
  fieldErrors?: FieldError[];
  /** Does nothing while earlier work runs, so a double click writes once. */
  run(work: () => Promise<unknown>): void;
}

/** Tracks work that the user starts. A string that the work returns is its message of success. */
export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "run">>({ busy: false });
  const run: Action["run"] = (work) => {
    if (state.busy) return;
    setState({ busy: true });
    work().then(
      (result) => setState({ busy: false, done: typeof result === "string" ? result : undefined }),
      (error: unknown) =>
        setState({ busy: false, error: messageOf(error), fieldErrors: error instanceof ApiError ? error.errors : [] }),
    );
  };
  return { ...state, run };
}
