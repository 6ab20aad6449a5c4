import type { LastError } from "../../api/index.ts";

/** One thing that `doctor` has to say about a cluster, watch or webhook. */
export interface Finding {
  /** A problem stops or delays events, and makes the command fail. A warning does neither. */
  level: "ok" | "warning" | "problem";
  /** A stable word for scripts, such as `Forbidden`. */
  reason?: string;
  /** What is the matter, in plain words. */
  summary: string;
  /** What Watchpost itself reported. */
  detail?: string | undefined;
  remedy?: string[];
}

/** A failure as a status or a check reports it. */
export type Fault = Pick<LastError, "reason" | "message">;

/** A failure put in plain words. */
export type Diagnosis = Omit<Finding, "level">;
