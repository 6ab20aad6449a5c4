import { expect, it, vi } from "vitest";
import { Api, followEvents, isTransient, pagesOf, readSlice } from "../../src/api/index.ts";

/** A client whose requests get these answers in turn. */
function answering(...answers: (Response | Error)[]) {
  const asked: { url: string; after?: string }[] = [];
  const onWrite = vi.fn();
  const api = new Api({
    url: "",
    async fetch(url, { headers }) {
      asked.push({ url, after: headers["last-event-id"] });
      const answer = answers.shift();
      return answer instanceof Response ? answer : Promise.reject(answer);
    },
    onWrite,
    noAnswer: () => "no answer",
    notWatchpost: ({ status }) => `a stranger's ${status}`,
    unauthorized: "another token, please",
  });
  return { api, asked, onWrite };
}

const problem = (status: number, code: string, fields = {}) =>
  Response.json({ type: "about:blank", status, code, detail: "why", ...fields }, { status });

it.each([
  [
    "a problem",
    problem(410, "Expired", { oldest: "then" }),
    { code: "Expired", message: "why", oldest: "then" },
    false,
  ],
  ["a refused token", problem(401, "Unauthorized"), { code: "Unauthorized", message: "another token, please" }, false],
  ["a restore", problem(503, "Restoring"), { code: "Restoring" }, true],
  ["a gateway's problem", problem(404, "NotFound", { type: "https://edge.example" }), { code: "NotWatchpost" }, false],
  ["a gateway's limit", new Response("slow down", { status: 429 }), { code: "NotWatchpost" }, true],
  ["a login page", new Response("<html>"), { code: "NotWatchpost", message: "a stranger's 200" }, false],
  ["JSON that is no list", Response.json({}), { code: "NotWatchpost" }, false],
  ["a failed connection", new Error("refused"), { code: "NoAnswer" }, true],
])("tells %s by its code", async (_, answer, expected, mayPass) => {
  const error = await answering(answer)
    .api.clusters()
    .catch((error) => error);
  expect(error).toMatchObject(expected);
  expect(isTransient(error)).toBe(mayPass);
});

it("keeps every digit of a 64-bit integer", async () => {
  const text = '{"n":9223372036854775807}';
  expect(JSON.stringify(await answering(new Response(text)).api.json("GET", "/"))).toBe(text);
});

it("reports a write, and not a dry run", async () => {
  const { api, onWrite } = answering(Response.json({ dropped: { pending: 1 } }), new Response(null, { status: 204 }));
  expect(await api.wouldDrop("DELETE", "/hook")).toEqual({ pending: 1 });
  expect(onWrite).not.toHaveBeenCalled();
  await api.json("DELETE", "/hook");
  expect(onWrite).toHaveBeenCalledOnce();
});

it("follows pages of events, past an empty one", async () => {
  const { api, asked } = answering(
    Response.json({ items: [], more: true, next: "7" }),
    Response.json({ items: [1], more: false, next: "8" }),
  );
  const pages = await Array.fromAsync(pagesOf(api, "/events", { watch: "pods", namespace: "" }));
  expect(pages.flatMap(({ items }) => items)).toEqual([1]);
  expect(asked.map(({ url }) => url)).toEqual(["/events?watch=pods", "/events?watch=pods&after=7"]);
});

it("fills a slice from short pages, and says where the rest starts", async () => {
  const { api, asked } = answering(
    Response.json({ items: [1], metadata: { continue: "a" } }),
    Response.json({ items: [2, 3], metadata: { continue: "b" } }),
  );
  expect(await readSlice(api, "/objects", { limit: 3 })).toMatchObject({ items: [1, 2, 3], next: { continue: "b" } });
  expect(asked[1].url).toBe("/objects?limit=2&continue=a");
});

it("resumes a stream after its last whole event, and from the oldest moment once that has expired", async () => {
  const { api, asked } = answering(
    new Response("id: 1\ndata: first\n\nid: 2\ndata: cut sh"),
    problem(410, "Expired"),
    problem(410, "Expired", { oldest: "2026" }),
    new Response("id: 9\ndata: second\n\n"),
    problem(403, "Forbidden"),
  );
  const events: string[] = [];
  const following = followEvents(api, {
    cluster: "prod",
    query: {},
    onEvent: (json) => void events.push(json),
    onBreak(error) {
      if (!isTransient(error)) throw error;
    },
    onExpired: () => "2025",
  });
  await expect(following).rejects.toMatchObject({ code: "Forbidden" });
  expect(events).toEqual(["first", "second"]);
  const url = "/v1/clusters/prod/events";
  expect(asked).toEqual([
    { url },
    { url, after: "1" },
    { url: `${url}?since=2025` },
    { url: `${url}?since=2026` },
    { url, after: "9" },
  ]);
});
