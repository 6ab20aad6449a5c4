/** A test holds it to package.json. */
export const VERSION = "0.1.0";

/** Sent with every request, since some firewalls challenge one without it. */
export const USER_AGENT = `watchpost/${VERSION}`;
