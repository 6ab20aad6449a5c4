import { expect } from "vitest";
import { eventually } from "./handles.ts";
import { summarize } from "./objects.ts";
import type { ReceivedEvent } from "./receiver.ts";
import { TEST_TOKEN } from "./worker.ts";

/** Opens a stream of server-sent events, and collects them until it ends or `leave` is called. */
export async function follow(url: string, headers: Record<string, string> = {}) {
  const leaving = new AbortController();
  const response = await fetch(url, {
    headers: { authorization: `Bearer ${TEST_TOKEN}`, accept: "text/event-stream", ...headers },
    signal: leaving.signal,
  });
  const messages: { id: string; event: ReceivedEvent }[] = [];
  const read = async () => {
    let unfinished = "";
    for await (const text of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
      const blocks = (unfinished + text).split("\n\n");
      unfinished = blocks.pop() ?? "";
      for (const block of blocks) {
        const [, id, data] = /^id: ([^\n]*)\ndata: ([^\n]*)$/.exec(block) ?? [];
        if (id) messages.push({ id, event: JSON.parse(data) });
      }
    }
  };
  return {
    response,
    messages,
    ended: read().catch(() => {}),
    leave: () => leaving.abort(),
    shows: (...expected: string[]) =>
      eventually(() => expect(messages.map(({ event }) => summarize(event))).toEqual(expected)),
  };
}
