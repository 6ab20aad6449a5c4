export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

/** How to reach an API server. */
export interface Connection {
  /** The server's URL. It may have a path prefix. */
  server: string;
  /** A bearer token, or a function that is asked for one before each request. */
  token?: string | (() => string | undefined | Promise<string | undefined>) | undefined;
  headers?: Record<string, string> | undefined;
  /** Defaults to the global `fetch`. */
  fetch?: Fetch | undefined;
}
