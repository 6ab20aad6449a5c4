/** Adds settings to a TOML file that a person keeps. */
import { parse, patch, stringify } from "@decimalturn/toml-patch";
import { diffLines } from "diff";
import { equal, isRecord } from "../kube/json.ts";

/** Deeper than any setting goes, so that each table gets a header. */
const WITH_HEADERS = { inlineTableStart: 10 };

export function toToml(settings: object): string {
  return stringify(settings, WITH_HEADERS);
}

/**
 * Gives the text with `added` merged into its tables and put at the end of its lists. An edit counts only if it reads
 * back as that, and still has every comment. If none does, the answer is `undefined`.
 */
export function addToToml(text: string, added: object): string | undefined {
  const plain = text.replaceAll("\r\n", "\n");
  const own = parse(plain);
  const comments = plain.match(/#.*/g) ?? [];
  // toml-patch would put a `[[table]]` between the next table and its comment, so those go at the end where they can.
  const tables = Object.entries(added).filter(([, value]) => Array.isArray(value) && value.every(isRecord));
  for (const appended of [tables, []]) {
    try {
      const inPlace = Object.entries(added).filter(([key]) => !appended.some(([name]) => name === key));
      const ending = appended.length > 0 ? `\n${toToml(Object.fromEntries(appended))}` : "";
      const edited = patch(plain, merge(own, Object.fromEntries(inPlace))) + ending;
      const isWhole = equal(parse(edited), merge(own, added)) && comments.every((each) => edited.includes(each));
      if (isWhole) return withLineEndsOf(text, edited);
    } catch {
      // A list that is written inline takes no `[[table]]`. The next round edits it in place.
    }
  }
  return undefined;
}

function merge(own: unknown, added: unknown): unknown {
  if (Array.isArray(own) && Array.isArray(added)) return [...own, ...added];
  if (!isRecord(own) || !isRecord(added)) return added;
  const merged = Object.entries(added).map(([key, value]) => [key, merge(own[key], value)]);
  return { ...own, ...Object.fromEntries(merged) };
}

/** Each line of `original` keeps its own end, and a new line gets that of the first. */
function withLineEndsOf(original: string, edited: string): string {
  const lines = original.split(/(?<=\n)/);
  const end = lines[0]?.endsWith("\r\n") ? "\r\n" : "\n";
  let result = "";
  for (const { added, removed, count, value } of diffLines(original, edited, { stripTrailingCr: true })) {
    const part = added ? value.replaceAll("\n", end) : lines.splice(0, count).join("");
    if (!removed) result += part;
  }
  return result;
}
