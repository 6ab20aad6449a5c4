import { parseExact } from "../../src/kube/json.ts";

/** A bare HTTP client, so that the simulator is not judged by the code that it exists to test. */
export function clientOf({ server, token, fetch }) {
  const send = (method, path, body?, headers = {}, signal?) =>
    fetch(server + path, {
      method,
      signal,
      body: body === undefined ? undefined : JSON.stringify(body),
      headers: {
        authorization: `Bearer ${token}`,
        "content-type": method === "PATCH" ? "application/merge-patch+json" : "application/json",
        ...headers,
      },
    });
  const call = async (method, path, body?, headers?) => {
    const response = await send(method, path, body, headers);
    const text = await response.text();
    return { code: response.status, headers: response.headers, text, body: text[0] === "{" ? parseExact(text) : text };
  };
  const ok = async (method, path, body?, headers?) => {
    const answer = await call(method, path, body, headers);
    if (answer.code >= 300) throw new Error(`${method} ${path}: ${answer.text}`);
    return answer.body;
  };
  const watch = async (path, query, headers?) =>
    eventsOf(await send("GET", `${path}?watch=true&${query}`, undefined, headers));
  return { send, call, ok, watch };
}

async function* eventsOf(response) {
  let rest = "";
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
    const lines = (rest + text).split("\n");
    rest = lines.pop();
    yield* lines.map(parseExact);
  }
}

/** Reads `count` events, or all of them, and closes the stream. */
export async function take(events, count = Infinity) {
  const taken = [];
  for await (const event of events) if (taken.push(event) === count) break;
  return taken;
}

export const names = (items) => items.map((item) => item.metadata.name);
export const summary = (events) => events.map(({ type, object }) => `${type} ${object.metadata.name ?? ""}`.trim());
