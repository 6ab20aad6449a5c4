/** Whether events reach a receiver, and the words for those that do not. */
import { plural } from "./words.ts";

export function takesAlert({ alerts }: { alerts: string[] }, alert: string): boolean {
  return alerts.includes(alert) || alerts.includes("*");
}

/** For an alert with firing instances that were sent nowhere. */
export function describeUnsent({ firing, unsent }: { firing: number; unsent: number }): string {
  return `no webhook took ${firing === 1 ? "it" : `${unsent} of them`}`;
}

/** The states of an alert's instance, the most pressing first. */
export const STATES = ["firing", "inhibited", "silenced", "pending"] as const;

type Dated = { state: (typeof STATES)[number]; since: string };

export function firingFirst(a: Dated, b: Dated): number {
  return STATES.indexOf(a.state) - STATES.indexOf(b.state) || a.since.localeCompare(b.since);
}

export function isInNamespace(
  { owner, subjects }: { owner?: { namespace: string } | undefined; subjects: string[] },
  namespace: string,
): boolean {
  return owner?.namespace === namespace || subjects.some((key) => key.startsWith(`${namespace}/`));
}

/** An instance's or a notice's state, as `firing` or `silenced by upgrade`. */
export function describeState({
  state,
  silencedBy,
  inhibitedBy,
}: {
  state: string;
  silencedBy?: string[] | undefined;
  inhibitedBy?: string[] | undefined;
}): string {
  return silencedBy
    ? `silenced by ${silencedBy.join(", ")}`
    : inhibitedBy
      ? `inhibited by ${inhibitedBy.join(", ")}`
      : state;
}

/** What a change of settings gives up, as `2 pending events and 1 dead letter`. */
export function describeDropped({ pending, deadLetters }: { pending: number; deadLetters: number }): string {
  const parts = [pending && plural(pending, "pending event"), deadLetters && plural(deadLetters, "dead letter")];
  return parts.filter(Boolean).join(" and ");
}

/** What a silence holds back, as `crash-loop in shop`. */
export function describeSilenced({
  alerts,
  namespaces,
  when,
}: Partial<{ alerts: string[]; namespaces: string[]; when: string }>): string {
  const parts = [alerts?.join() ?? "every alert", namespaces && `in ${namespaces.join()}`, when && `when ${when}`];
  return parts.filter(Boolean).join(" ");
}
