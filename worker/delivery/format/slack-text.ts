/**
 * Makes text inert in a chat message. Slack asks only that `&`, `<` and `>` be escaped, but Mattermost ignores
 * `mrkdwn` and `parse`, and the services share no escape character. So markup becomes a look-alike character,
 * and mentions and links are broken by a zero-width space.
 */

/** Most characters in a message, after escaping. Discord takes no more. */
export const MAX_MESSAGE_LENGTH = 2000;

const BREAK = "\u200b";

const REPLACEMENTS: [RegExp, string][] = [
  [/\r\n?|[\u2028\u2029]/g, "\n"],
  [/\t/g, " "],
  [/(?!\n)[\p{Cc}\p{Bidi_Control}]/gu, ""],
  [/\*/g, "∗"],
  [/`/g, "ˋ"],
  [/~/g, "∼"],
  [/\|/g, "∣"],
  // An underscore within a word, as in LOG_LEVEL, starts no emphasis.
  [/(?<![a-z0-9])_|_(?![a-z0-9])/gi, "＿"],
  // Mentions, channels and headings.
  [/[@#]/g, `$&${BREAK}`],
  // Markdown links, URLs, emoji, and bare host names and addresses.
  [/\](?=[(:])|:(?=\/\/|[a-z_+-][\w+-]*:)|(?<=mailto|tel|xmpp):/gi, `$&${BREAK}`],
  [/(?<=\S)\.(?=\p{L}{2})|(?<=www|\d\.\d{1,3}\.\d{1,3})\./giu, `.${BREAK}`],
  // Lists, rules, underlined headings and indented code.
  [/^(?=[-+= ]|\d+[.)] )/gm, BREAK],
  [/&/g, "&amp;"],
  [/</g, "&lt;"],
  [/>/g, "&gt;"],
];

export function chatText(text: string): string {
  let safe = text.slice(0, MAX_MESSAGE_LENGTH + 1);
  for (const [pattern, replacement] of REPLACEMENTS) safe = safe.replace(pattern, replacement);
  if (/^[\s\u200b]*$/.test(safe)) return "";
  if (Math.max(text.length, safe.length) > MAX_MESSAGE_LENGTH) {
    // The cut must not leave half of an entity or of a surrogate pair.
    safe = `${safe.slice(0, MAX_MESSAGE_LENGTH - 1).replace(/&[a-z]*$|[\ud800-\udbff]$/, "")}…`;
  }
  return safe.toWellFormed();
}
