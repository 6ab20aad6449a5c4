import type { VNode } from "preact";
import { capital } from "../format.ts";

export type Tone = "good" | "info" | "warn" | "bad" | "muted";

/** Each tone is the name of a colour in base.css. */
export const tinted = (tone: string): { "--tone": string } => ({ "--tone": `var(--${tone})` });

const TONES: Record<Exclude<Tone, "muted">, string[]> = {
  good: ["live", "added", "delivered", "passed", "active"],
  info: ["syncing", "delivering", "updated", "connecting"],
  warn: ["retrying", "waiting", "reconnecting", "needs attention", "pending"],
  bad: ["disabled", "no answer", "deleted", "dead", "failed", "firing", "unreachable", "out of contact", "expired"],
};

/** A state in words. The colour only repeats it, and a state that is new to this page is grey. */
export function Badge({ state }: { state: string }): VNode {
  const [tone = "muted"] = Object.entries(TONES).find(([, states]) => states.includes(state)) ?? [];
  return (
    <span class="badge" style={tinted(tone)}>
      {capital(state.replace("-", " "))}
    </span>
  );
}
