/** Warns of each option that is not `known`. It does not throw, since a program that passes one may be working well. */
export function reportUnknown(what: string, options: object, known: readonly string[]): void {
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined || known.includes(name)) continue;
    console.warn(`watchpost: "${name}" is not an option of ${what}, and has no effect. It takes ${known.join(", ")}.`);
  }
}
