import { expect, it, onTestFinished, vi } from "vitest";
import { serveFetch } from "../../src/serve/http-bridge.ts";
import { FakeClock, SimulatedApiServer } from "../../src/testing/index.ts";

async function serve(handler) {
  const bridge = await serveFetch(handler);
  onTestFinished(bridge.close);
  return bridge;
}

it("passes the method, path, headers and body both ways", async () => {
  const { url } = await serve(async (request) => {
    const seen = [request.method, request.url, request.headers.get("x-in"), await request.text()];
    return Response.json(seen, { status: 201, headers: { "x-out": "2" } });
  });
  const response = await fetch(`${url}//a?b=c`, { method: "PUT", headers: { "x-in": "1" }, body: "né" });
  expect([response.status, response.headers.get("x-out")]).toEqual([201, "2"]);
  expect(await response.json()).toEqual(["PUT", `${url}//a?b=c`, "1", "né"]);
});

it("sends a quiet watch's headers at once, and frees the watch when the client leaves", async () => {
  const server = new SimulatedApiServer({ clock: new FakeClock() });
  const response = await fetch(`${(await serve(server.handle)).url}/api/v1/pods?watch=true`);
  expect(server.openWatches).toHaveLength(1);
  await response.body.cancel();
  await expect.poll(() => server.openWatches).toEqual([]);
});

it("aborts a request whose client leaves before the answer", async () => {
  const stop = new AbortController();
  const aborted = vi.fn();
  const { url } = await serve((request) => {
    request.signal.addEventListener("abort", aborted);
    stop.abort();
    return new Promise(() => {});
  });
  await expect(fetch(url, { signal: stop.signal })).rejects.toThrow("aborted");
  await expect.poll(() => aborted).toHaveBeenCalledOnce();
});

it("breaks the connection when the handler throws, or the body does", async () => {
  const server = new SimulatedApiServer();
  const { url } = await serve(server.handle);
  server.fail({}, { type: "refuse" });
  await expect(fetch(url)).rejects.toThrow("fetch failed");
  server.fail({}, { type: "break", afterBytes: 5 });
  await expect(fetch(`${url}/version`).then((response) => response.text())).rejects.toThrow("terminated");
});

it("reads an endless body only as fast as the client does, and cancels it on close", async () => {
  let megabytes = 0;
  const cancel = vi.fn();
  const pull = (controller) => (++megabytes > 200 ? controller.close() : controller.enqueue(new Uint8Array(2 ** 20)));
  const bridge = await serve(() => new Response(new ReadableStream({ pull, cancel })));
  await (await fetch(bridge.url)).body.getReader().read();
  await bridge.close();
  await expect.poll(() => cancel).toHaveBeenCalledOnce();
  expect(megabytes).toBeLessThan(100);
});
