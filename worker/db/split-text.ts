/** At three bytes a character, this many stay under the platform's 2 MB row. */
const PART_LENGTH = 600_000;

/** Pieces that each fit in a row. */
export function splitText(text: string): string[] {
  const pieces: string[] = [];
  for (let start = 0, end = 0; start < text.length; start = end) {
    end = start + PART_LENGTH;
    // Half a surrogate pair would not survive the trip through UTF-8.
    if ((text.charCodeAt(end) & 0xfc00) === 0xdc00) end--;
    pieces.push(text.slice(start, end));
  }
  return pieces;
}
