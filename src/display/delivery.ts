/** Whether events reach a receiver, and the words for those that do not. */
import { plural } from "./words.ts";

export function takesAlert({ alerts }: { alerts: string[] }, alert: string): boolean {
  return alerts.includes(alert) || alerts.includes("*");
}

/** For an alert with firing instances that were sent nowhere. */
export function describeUnsent({ firing, unsent }: { firing: number; unsent: number }): string {
  return `no webhook took ${firing === 1 ? "it" : `${unsent} of them`}`;
}

/** What a change of settings gives up, as `2 pending events and 1 dead letter`. */
export function describeDropped({ pending, deadLetters }: { pending: number; deadLetters: number }): string {
  const parts = [pending && plural(pending, "pending event"), deadLetters && plural(deadLetters, "dead letter")];
  return parts.filter(Boolean).join(" and ");
}
