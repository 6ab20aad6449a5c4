import { Problem } from "../problem.ts";

const PRIVATE_NAME = /(^|\.)(localhost|local|localdomain|internal|svc|lan|home\.arpa)$|^[^.]*$/;

function isPrivate(hostname: string): boolean {
  // Only 2000::/3 is global unicast. The URL parser has already put each form of IP address in its usual one.
  if (hostname.startsWith("[")) return !/^\[[23][0-9a-f]{3}:/.test(hostname);
  if (!/^[\d.]+$/.test(hostname)) return PRIVATE_NAME.test(hostname.replace(/\.+$/, ""));
  const [a = 0, b = 0] = hostname.split(".").map(Number);
  return (
    [0, 10, 127].includes(a) ||
    a >= 224 ||
    (a === 100 && b >= 64 && b < 128) ||
    (a === 169 && b === 254) ||
    (a === 172 && b >= 16 && b < 32) ||
    (a === 192 && b === 168) ||
    (a === 198 && (b === 18 || b === 19))
  );
}

/** Judges the URL as written. Where its name resolves to is for the network to police. */
export function requirePublicHttps(field: string, url: string): void {
  const { protocol, hostname } = new URL(url);
  if (protocol === "https:" && !isPrivate(hostname)) return;
  throw Problem.ofField(field, "must be a public https URL. To allow others, set WATCHPOST_ALLOW_PRIVATE_URLS=true");
}

/**
 * Fills in the write-only fields that a request left out. `null` removes one. A credential never follows a URL to
 * another origin, or whoever may change settings could have it sent to them.
 */
export function keepCredentials<Settings extends object>(
  settings: Settings,
  stored: Settings | undefined,
  request: { body: unknown; urlField: keyof Settings & string; fields: (keyof Settings & string)[] },
): Settings {
  if (!stored) return settings;
  const { body, urlField, fields } = request;
  const moved = new URL(String(settings[urlField])).origin !== new URL(String(stored[urlField])).origin;
  const kept = { ...settings };
  for (const field of fields) {
    const value = stored[field];
    if ((body as Settings)[field] !== undefined || !value || Object.keys(value).length === 0) continue;
    if (moved) throw Problem.ofField(field, `must be given again, or be null, since the origin of ${urlField} changes`);
    kept[field] = value;
  }
  return kept;
}
