/** Whether a webhook needs a person's attention. The Worker counts these, and the dashboard marks them. */
export function isFailing({ phase, deadLetters }: { phase: string; deadLetters: number }): boolean {
  return phase === "retrying" || phase === "disabled" || deadLetters > 0;
}
