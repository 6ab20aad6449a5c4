import { Api, ApiError } from "../../../../src/api/index.ts";
import { messageOf } from "../../../../src/kube/errors.ts";
import { currentSession, setSession } from "./session.ts";

export const REFUSED = "That token was not accepted. Check that it is whole, and has not expired.";

/** The API as the page calls it, with the session's token or one to try. A session whose token is refused ends. */
export function openApi(tried?: string): Api {
  return new Api({
    // Relative, so the dashboard also works behind a proxy that adds a prefix.
    url: ".",
    async fetch(address, init) {
      const token = tried ?? currentSession().token;
      const headers = { ...init.headers, authorization: `Bearer ${token}` };
      const response = await fetch(address, { ...init, headers, cache: "no-store" });
      if (response.status === 401 && token === currentSession().token) {
        setSession({ ended: "The token is no longer accepted. Sign in with the current one." });
      }
      return response;
    },
    readTimeoutMs: 30_000,
    onWrite: () => dispatchEvent(new Event("watchpost:write")),
    noAnswer: () => "Watchpost did not answer. Check your connection, and that the Worker is running.",
    notWatchpost: ({ status }) => `The answer was HTTP ${status}, from something in front of Watchpost.`,
    unauthorized: REFUSED,
  });
}

export const api = openApi();

export function asApiError(error: unknown): ApiError {
  return error instanceof ApiError ? error : new ApiError("Internal", messageOf(error));
}

/** A complaint about one field, like those of the API. */
export function fieldError(name: string, message: string): ApiError {
  return new ApiError("Invalid", `${name}: ${message}`, { errors: [{ path: [name], message }] });
}
