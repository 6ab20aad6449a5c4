/** Each character of a text by its number, as JSON may spell it. */
export const escaped = (text: string): string =>
  text.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

// Control characters, line separators, and the marks that reorder the text around them.
const UNSAFE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

/** One line, with each unsafe character spelled as JSON would. A JSON text therefore keeps its meaning. */
export function printable(text: string): string {
  return text.replace(UNSAFE, escaped);
}
