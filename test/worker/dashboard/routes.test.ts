import { afterAll, beforeAll, expect, it } from "vitest";
import { startTestWorker, type TestWorker } from "../../support/worker.ts";

let worker: TestWorker;
beforeAll(async () => {
  worker = await startTestWorker();
});
afterAll(() => worker?.close());

const get = (path: string, headers = {}) => fetch(new URL(path, worker.url), { headers });

it("serves the page and each file that it names, with no token and a strict policy", async () => {
  const named = [...(await (await get("/")).text()).matchAll(/(?:href|src)="(.*?)"/g)].map(([, path]) => path);
  const types: unknown[] = [];
  for (const path of ["/", ...named]) {
    const { status, headers } = await get(path);
    expect(status).toBe(200);
    expect(headers.get("content-security-policy")).toMatch(/^default-src 'none';.*frame-ancestors 'none'/);
    expect(headers.get("content-security-policy")).not.toMatch(/unsafe|[*:]/);
    types.push(headers.get("content-type")?.split(";")[0]);
  }
  expect(types).toEqual(["text/html", "image/svg+xml", "text/css", "text/javascript"]);
});

it("answers 304 for a file that has not changed", async () => {
  const etag = (await get("/dashboard/app.js")).headers.get("etag");
  expect((await get("/dashboard/app.js", { "if-none-match": etag })).status).toBe(304);
  expect((await get("/dashboard/app.css", { "if-none-match": etag })).status).toBe(200);
});

it("opens no other path to a caller with no token", async () => {
  for (const path of ["/v1/clusters", "/metrics", "/dashboard/other"]) expect((await get(path)).status).toBe(401);
});
