/** The token lives in this tab's session storage, and leaves it only in an Authorization header. */
const KEY = "watchpost-token";

export interface Session {
  token?: string | undefined;
  /** Why the last session ended, where the user did not end it. */
  ended?: string | undefined;
}

/** A browser that blocks storage throws. The token then lasts until the page is reloaded. */
function withStorage<T>(use: (storage: Storage) => T): T | undefined {
  try {
    return use(sessionStorage);
  } catch {
    return undefined;
  }
}

let session: Session = { token: withStorage((storage) => storage.getItem(KEY)) ?? undefined };

export const currentSession = (): Session => session;

export function setSession(next: Session): void {
  session = next;
  withStorage((storage) => (next.token ? storage.setItem(KEY, next.token) : storage.removeItem(KEY)));
  dispatchEvent(new Event("watchpost:session"));
}
