/** The words for events that reach no receiver. */

/** For an alert with firing instances that were sent nowhere. */
export function describeUnsent({ firing, unsent }: { firing: number; unsent: number }): string {
  return `no webhook took ${firing === 1 ? "it" : `${unsent} of them`}`;
}

/** What a change of settings gives up, as `2 pending events and 1 dead letter`. */
export function describeDropped({ pending, deadLetters }: { pending: number; deadLetters: number }): string {
  const count = (amount: number, noun: string): string[] =>
    amount > 0 ? [`${amount.toLocaleString("en-US")} ${noun}${amount === 1 ? "" : "s"}`] : [];
  return [...count(pending, "pending event"), ...count(deadLetters, "dead letter")].join(" and ");
}
