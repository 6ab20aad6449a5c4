import { sleep, systemClock } from "../../../src/kube/clock.ts";

/** With the age of an isolate's copy of the tokens, this stays under the 30 s that are promised. */
const CHECK_MS = 10_000;

/** The same response, which ends as soon as `isAllowed` says no, or cannot say. */
export function whileAllowed(response: Response, isAllowed: () => Promise<boolean>): Response {
  if (!response.body) return response;
  const { readable, writable } = new IdentityTransformStream();
  const [reader, writer, over] = [response.body.getReader(), writable.getWriter(), new AbortController()];
  // workerd cannot pipe one of its own transform streams to another.
  const copy = async (): Promise<void> => {
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) await writer.write(chunk.value);
  };
  const check = async (): Promise<void> => {
    do await sleep(systemClock, CHECK_MS, over.signal);
    while (!over.signal.aborted && (await isAllowed().catch(() => false)));
  };
  const end = (last: Promise<void>): void => {
    over.abort();
    void Promise.allSettled([last, reader.cancel()]);
  };
  Promise.race([copy(), check()]).then(
    () => end(writer.close()),
    (error: unknown) => end(writer.abort(error)),
  );
  return new Response(readable, response);
}
