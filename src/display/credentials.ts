/** Finds what looks like a credential in a text. Each pattern is anchored or bounded, so that a long text stays cheap. */

/** Stands in for a value that is not shown. */
export const HIDDEN = "[hidden]";

const CREDENTIAL_WORD =
  /pass(?:word|wd|phrase|code)|secret|token|credential|(?:api|access|private|account|license)key|(?:^|[ a-z])pwd|requirepass|masterauth|(?:^| )(?:pass|pw|pin|auth|authorization|bearer|cookie|dsn|salt|sig|signature|psk|pat)(?: |$)| keys?(?: |$)/;
/** Such a name says where a credential is kept, or how long it lasts. */
const ABOUT_ONE = / (?:name|ref|file|path|dir|type|mode|method|enabled|seconds|ttl|timeout|length)$/;

const REMEMBERED = { texts: 2000, length: 100 };

const PRIVATE_KEY = /-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[\s\S]*?(?:-----END [A-Z0-9 ]{0,50}-----|$)/g;
const TOKEN_FORMS = [
  // GitHub, GitLab, Slack, npm, PyPI, Docker, Vault, Grafana and DigitalOcean.
  /(?:gh[pousr]_|github_pat_|gl(?:pat|rt|dt)-|xox[a-z]-|xapp-|npm_|pypi-|dckr_pat_|hv[sbr]\.|gl(?:sa|c)_|do[opr]_v1_)[\w.-]{16}/,
  // Stripe, Standard Webhooks, model providers, SendGrid and age.
  /(?:[sr]k_(?:live|test)_|whsec_|sk-|hf_|SG\.|AGE-SECRET-KEY-)[\w.+/-]{20}/,
  // AWS and Google.
  /A[KS]IA[A-Z0-9]{16}|(?:AIza|ya29\.|GOCSPX-)[\w-]{20}/,
  // JSON in base64, as a JWT and a registry's login are, and PEM in base64.
  /eyJ[\w-]{12}|LS0tLS1CRUdJTi/,
  /(?:Bearer|Basic) [\w.+/-]{16}/,
  // The path of a chat's webhook is its credential.
  /hooks\.slack\.com\/|discord(?:app)?\.com\/api\/(?:v\d\d?\/)?webhooks\/|webhook\.office\.com\//,
];
const TOKEN = new RegExp(`(?<![A-Za-z0-9])(?:${TOKEN_FORMS.map(({ source }) => source).join("|")})[\\w.+/=@-]*`, "g");

/** A name, and what leads from it to a value: in a setting, in JSON, in XML, or after a space. */
const ASSIGNMENT = /(?<![\w.-])([\w.-]+)(\\?["']?[ \t]*[:=>]+[ \t]*|[ \t]+)/g;
/** A flag that is an item of a list in JSON or YAML. The next item is its value. */
const LISTED_FLAG = /(?<![\w.-])(--?\w[\w.-]*)(?:\\?["']\s*,|["']?\s*$)/g;
/** The `name` of a pair in YAML or JSON, which says what the next `value` is. */
const PAIR_NAME = /\bname["']?:[ \t]*["']?([\w.-]+)/g;
/** In YAML, after one of these the value is in the lines below. */
const OPENS_BLOCK = /^(?:[|>][-+]?|[[{])?\s*$/;

/** Objects of one kind repeat their field names, so the answers for those are kept. */
function remembering<Answer>(find: (text: string) => Answer): (text: string) => Answer {
  const known = new Map<string, Answer>();
  return (text) => {
    if (text.length > REMEMBERED.length) return find(text);
    const remembered = known.get(text);
    if (remembered !== undefined) return remembered;
    if (known.size >= REMEMBERED.texts) known.clear();
    // A slice of a string keeps the whole of it in memory. A clone does not.
    const key = structuredClone(text);
    const answer = find(key);
    known.set(key, answer);
    return answer;
  };
}

/** Whether a field, variable or flag with this name would hold a credential, as `DB_PASSWORD` and `apiKey` do. */
export const namesCredential = remembering((name): boolean => {
  const words = name
    .replace(/([a-z0-9])([A-Z])/g, "$1 $2")
    .replace(/[^A-Za-z]+/g, " ")
    .trim()
    .toLowerCase();
  return CREDENTIAL_WORD.test(words) && !ABOUT_ONE.test(words);
});

/**
 * Hides each credential that is known by its form or by a name before it. Every line stays where it was.
 *
 * @example
 * mask("host=db\npassword=sesame"); // "host=db\npassword=[hidden]"
 */
export function mask(text: string): string {
  return maskNamed(maskForms(text));
}

/** Hides private keys, the passwords of URLs, and the tokens of well-known services. */
export function maskForms(text: string): string {
  return text
    .replace(PRIVATE_KEY, (key) => key.replace(/.+/g, HIDDEN))
    .replace(/[^\s"]+/g, maskLogin)
    .replace(TOKEN, HIDDEN);
}

/** A password may hold any character, so it is taken to end at the last `@`. */
function maskLogin(word: string): string {
  const end = word.lastIndexOf("@");
  const scheme = word.indexOf("://");
  // Go's MySQL driver has no scheme, and an image's digest is no host.
  const isUrl = scheme < 0 ? word.startsWith("@tcp(", end) : scheme < end && !word.startsWith("@sha256:", end);
  if (end < 0 || !isUrl) return word;
  const start = scheme < 0 ? 0 : scheme + "://".length;
  const login = word.slice(start, end);
  if (login.includes("/") && !login.includes(":")) return word;
  // A user with no password is often a token.
  return word.slice(0, start + login.indexOf(":") + 1) + HIDDEN + word.slice(end);
}

function maskNamed(text: string): string {
  /** Lines that are indented by more than this belong to a credential. */
  let blockIndent = Number.POSITIVE_INFINITY;
  let isInPair = false;
  let followsFlag = false;
  const maskLine = (line: string): string => {
    const indent = line.search(/\S/);
    if (indent < 0) return line;
    const isValue = followsFlag && /^\s*(- +["']?|["'])[^-"'\s]/.test(line);
    followsFlag = false;
    if (indent > blockIndent || isValue) return line.slice(0, indent) + HIDDEN;
    const pairs = Array.from(line.matchAll(PAIR_NAME), ([, name = ""]) => namesCredential(name));
    if (pairs.length > 0) isInPair = pairs.includes(true);
    const assigned = credentialStart(line, indent, isInPair);
    const flag = [...line.matchAll(LISTED_FLAG)].find(
      ({ 1: name = "", index }) => index < (assigned ?? Infinity) && namesCredential(name),
    );
    const afterFlag = flag && flag.index + flag[0].length;
    if (afterFlag && line.slice(afterFlag).trim() === "") followsFlag = true;
    const start = afterFlag && !followsFlag ? Math.min(afterFlag, assigned ?? Infinity) : assigned;
    const opensBlock = start !== undefined && OPENS_BLOCK.test(line.slice(start));
    blockIndent = opensBlock ? indent : Number.POSITIVE_INFINITY;
    // Where a value ends depends on a syntax that is not known, so the rest of the line goes.
    return start === undefined || opensBlock ? line : line.slice(0, start) + HIDDEN;
  };
  return text.split("\n").map(maskLine).join("\n");
}

function credentialStart(line: string, indent: number, isInPair: boolean): number | undefined {
  for (const { 0: found, 1: name = "", 2: separator = "", index } of line.matchAll(ASSIGNMENT)) {
    // A space alone assigns after a flag or a line's first word. Elsewhere it is prose.
    const assigns = separator.trim() !== "" || name.startsWith("-") || index === indent;
    if (assigns && (namesCredential(name) || (isInPair && name === "value"))) return index + found.length;
  }
  return undefined;
}
