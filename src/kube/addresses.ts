const PRIVATE_NAME = /(^|\.)(localhost|local|localdomain|internal|svc|lan|home\.arpa)$|^[^.]*$/;

/** Whether the host of a URL, as it is written, is outside the public Internet. */
export function isPrivate(hostname: string): boolean {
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

export function isLoopback(url: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(URL.parse(url)?.hostname ?? "");
}
