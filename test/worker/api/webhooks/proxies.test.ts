import { expect } from "vitest";
import manifest from "../../../../package.json" with { type: "json" };
import { pod } from "../../../support/objects.ts";
import { test } from "../../../support/scenario.ts";

const errorPage = (status: number, server = "cloudflare", headers = {}) => ({
  status,
  headers: {
    server,
    "content-type": "text/html",
    ...(server === "cloudflare" && { "cf-ray": "8f1d-AMS" }),
    ...headers,
  },
  body: "<html><title>Error</title><body>Could not serve /hook</body></html>",
});

test.for([502, 504, 520, 521, 524, 530])(
  "ignores the Retry-After of a gateway's %i",
  async (status, { cluster, k8s }) => {
    await cluster.watch();
    const hook = await cluster.webhook();
    hook.receiver.answerNext(errorPage(status, "cloudflare", { "retry-after": "3600" }));
    k8s.create(pod("web"));
    await hook.receives("added web");
  },
);

test.for([429, 503])("obeys the Retry-After of a %i that came through a proxy", async (status, { cluster, k8s }) => {
  const watch = await cluster.watch();
  const hook = await cluster.webhook({ retrySeconds: [0] });
  hook.receiver.answerNext(errorPage(status, "cloudflare", { "retry-after": "3600" }));
  k8s.create(pod("web"));
  await hook.reaches({ failures: 1 });
  await watch.caches(k8s.create(pod("other")));
  await hook.post("/test");
  expect(await hook.status()).toMatchObject({ phase: "retrying", pending: 2, attempts: 1 });
});

test.for([
  ["single events", {}],
  ["batches", { batch: 10 }],
  ["Slack messages", { format: "slack" }],
  ["requests with extra headers", { headers: { "X-Team": "shop" } }],
])("names itself in User-Agent on %s, retries and tests included", async ([, settings], { cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook(settings);
  hook.receiver.answerNext(500);
  k8s.create(pod("web"));
  await hook.reaches({ delivered: 1 });
  await hook.post("/test");

  const agents = hook.receiver.requests.map(({ headers }) => headers["user-agent"]);
  expect(agents).toEqual(Array(3).fill(`watchpost/${manifest.version}`));
});

test("lets a webhook's headers replace the User-Agent", async ({ cluster }) => {
  const hook = await cluster.webhook({ headers: { "User-Agent": "shop-alerts/2" } });
  await hook.post("/test");
  expect(hook.receiver.requests[0].headers["user-agent"]).toBe("shop-alerts/2");
});

test.for([
  [403, "cloudflare"],
  [502, "nginx"],
  [504, "awselb"],
  [521, "cloudflare"],
  [530, "cloudflare"],
])(
  "says that a page with status %i came from %s, wherever it shows the error",
  async ([status, server], { cluster, k8s }) => {
    await cluster.watch();
    const hook = await cluster.webhook({ retrySeconds: [] });
    hook.receiver.answer = () => errorPage(status, server);
    k8s.create(pod("web"));
    const { lastError } = await hook.reaches({ deadLetters: 1 });
    const [letter] = (await hook.get("/dead-letters")).items;
    const { error } = await hook.post("/test");

    for (const { message } of [lastError, letter.lastError, error]) {
      expect(message).toMatch(new RegExp(`${server}|proxy`, "i"));
      expect(message).toContain(`${status}`);
      expect(message).not.toMatch(/the receiver answered|\/hook/);
    }
  },
);

test("blames no proxy for the receiver's own refusal", async ({ cluster }) => {
  const hook = await cluster.webhook();
  hook.receiver.answerNext({ status: 403, headers: { "content-type": "application/json" }, body: "{}" });
  const { message } = (await hook.post("/test")).error;
  expect(message).toContain("secret");
  expect(message).not.toMatch(/proxy/i);
});
