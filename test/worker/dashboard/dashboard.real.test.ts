import { expect, it } from "vitest";
import { TEST_TOKEN } from "../../support/worker.ts";
import { button, link, openPage, shown } from "./browser.ts";
import { describeDashboard, READ_TOKEN, receiverForTest, register, shared, signIn } from "./stage.ts";

const MARKUP = '<img src="x" onerror="document.title=1"><b>bold</b><script>document.title=2</script>';

describeDashboard("the dashboard", () => {
  it("refuses a wrong token, keeps the right one in session storage alone, and forgets it", async () => {
    const page = await openPage(shared.browser, shared.worker.url, TEST_TOKEN);
    for (const wrong of ["wrong", "…pasted badly"]) {
      await page.getByLabel("Token").fill(wrong);
      await button(page, "Sign in").click();
      await shown(page.getByRole("alert")).toContain("That token was not accepted");
    }
    await page.getByLabel("Token").fill(` ${TEST_TOKEN} `);
    await button(page, "Sign in").click();
    await shown(page.getByRole("main")).toMatch(/No cluster yet.*watchpost connect/);

    await page.reload();
    await shown(page.getByRole("main")).toContain("No cluster yet");
    const stored = () => page.evaluate("[Object.values(sessionStorage), localStorage.length, document.cookie]");
    expect(await stored()).toEqual([[TEST_TOKEN], 0, ""]);
    await button(page, "Sign out").click();
    expect(await stored()).toEqual([[], 0, ""]);

    await page.evaluate("sessionStorage.setItem('watchpost-token', 'since-replaced')");
    await page.reload();
    await shown(page.getByRole("main")).toContain("The token is no longer accepted");
  });

  it("shows each cluster's health and event rate, with trouble first", async () => {
    const { create } = await register("fine");
    await create({ name: "one" });
    const { api } = await register("troubled");
    await api("PUT", "/watches/widgets", { resource: "widgets.example.com" });
    const page = await signIn("");
    await shown(page.getByRole("article").first()).toMatch(/^troubled Retrying.*widgets\.example\.com/);
    await shown(page.getByRole("article").last()).toMatch(/^fine Live.*Objects 1 .*1 event in the last hour/);

    await page.getByRole("link", { name: "fine" }).click();
    await link(page, "Watches").click();
    await page.getByRole("article", { name: "main" }).getByRole("img", { name: "1 event in the last" }).waitFor();
    await button(page, "Check connection").click();
    await shown(page.getByRole("dialog")).toContain("Connection Passed");
  });

  it("adds and deletes a watch by keyboard alone, and replaces none", async () => {
    const { api } = await register("keys");
    const page = await signIn("keys/watches");
    const { keyboard } = page;
    const focused = page.locator(":focus");
    await button(page, "Add watch").waitFor();
    const stops: string[] = [];
    for (let i = 0; i < 12; i++) {
      await keyboard.press("Tab");
      stops.push(await focused.innerText());
    }
    expect(stops).toEqual([
      "Check connection",
      "Edit",
      "Delete",
      "Now",
      "Objects",
      "Timeline",
      "Compare",
      "Live feed",
      "Alerts",
      "Webhooks",
      "Watches",
      "Add watch",
    ]);

    await keyboard.press("Enter");
    await page.getByRole("dialog", { name: "Add a watch" }).waitFor();
    await keyboard.type("main");
    for (const text of ["NS", "", "a in ("]) {
      await keyboard.press("Tab");
      await keyboard.type(text);
    }
    for (const [field, complaint, correction] of [
      ["name", "already has this name", "spaces"],
      ["labelSelector", "selector", "kubernetes.io/metadata.name=keys"],
    ]) {
      await keyboard.press("Enter");
      await page.locator(`[name=${field}][aria-invalid=true]:focus`).waitFor();
      await shown(page.locator("small.invalid")).toContain(complaint);
      await keyboard.press("ControlOrMeta+a");
      await keyboard.type(correction);
    }
    await keyboard.press("Enter");
    await shown(page.getByRole("article", { name: "spaces" })).toMatch(/Live Namespace.* 1 object/);
    await shown(focused).toBe("Add watch");
    expect((await api("GET", "/watches/main")).body.resource).toBe("configmaps");

    await button(page, "Delete watch spaces").press("Enter");
    await page.getByRole("dialog").waitFor();
    await keyboard.press("Escape");
    await shown(focused).toBe("Delete");
    await keyboard.press("Enter");
    await button(page.getByRole("dialog"), "Delete").press("Enter");
    await page.getByRole("article", { name: "spaces" }).waitFor({ state: "detached" });
    expect((await api("GET", "/watches/spaces")).status).toBe(404);
  });

  it("pages through objects, selects by label and field, and names a bad selector", async () => {
    const { api, create } = await register("browse");
    for (let i = 10; i < 62; i++) await create({ name: `map-${i}`, labels: { n: `${i}` } }, { data: { n: `${i}` } });
    await expect.poll(async () => (await api("GET", "/watches/main")).body.status.objects).toBe(52);
    const page = await signIn("browse/objects");
    const names = page.getByRole("table").getByRole("link");
    await button(page, "Next").click();
    await shown(names).toBe("map-60 map-61");

    const search = async (label, selector) => {
      await page.getByLabel(label).fill(selector);
      await page.keyboard.press("Enter");
    };
    await search("Label selector", "n in (11, 12)");
    await shown(names).toBe("map-11 map-12");
    await search("Field selector", "data.n!=11");
    await shown(names).toBe("map-12");
    await search("Label selector", "n in (");
    await shown(page.locator("small.invalid")).toContain("Invalid label selector");
    await page.goBack();
    await shown(names).toBe("map-12");
    expect(await page.getByLabel("Label selector").inputValue()).toBe("n in (11, 12)");
  });

  it("keeps markup in an annotation as text, and every digit of a 64-bit integer", async () => {
    const { create, kubectl } = await register("exact", "pods");
    const page = await signIn("exact/feed");
    await create({ name: "web" }, { spec: { containers: [{ name: "web", image: "web:1" }] } });
    await kubectl("annotate", "pod", "web", `note=${MARKUP}`);
    const tolerations = '[{"key":"a","operator":"Exists","effect":"NoExecute","tolerationSeconds":9007199254740993}]';
    await kubectl("patch", "pod", "web", "--type=merge", "-p", `{"spec":{"tolerations":${tolerations}}}`);

    const injected = page.locator("main :is(img, b, script)");
    const events = page.getByRole("list", { name: "Events" });
    await shown(events).toContain(`metadata.annotations.note ${MARKUP}`);
    await shown(events).toContain("9007199254740993");
    expect(await injected.count()).toBe(0);

    await page.getByRole("link", { name: "Objects" }).click();
    await link(page, "web").click();
    await shown(page.getByRole("dialog")).toContain(`"note": ${JSON.stringify(MARKUP)}`);
    await shown(page.getByRole("dialog")).toContain('"tolerationSeconds": 9007199254740993');
    expect(await injected.count()).toBe(0);
  });

  it("shows a diff live, resumes after a restart with no gap or repeat, and keeps the latest 200", async () => {
    const { create, kubectl } = await register("feed");
    const page = await signIn("feed/feed");
    const rows = page.getByRole("list", { name: "Events" }).getByRole("listitem");
    await shown(page.getByRole("status")).toBe("Live");
    await create({ name: "app" }, { data: { mode: "slow" } });
    await kubectl("patch", "configmap", "app", "-p", '{"data":{"mode":"fast"}}');
    await shown(rows.first()).toMatch(/Updated feed\/app ConfigMap · by kubectl-patch data\.mode slow fast$/);
    expect(await rows.locator("del").innerText()).toBe("slow");

    await shared.worker.stop();
    await shown(page.getByRole("status")).toBe("Reconnecting");
    await shown(page.getByRole("alert")).toContain("Watchpost did not answer");
    await kubectl("delete", "configmap", "app");
    await shared.worker.restart();
    await shown(rows.locator(".badge")).toBe("Deleted Updated Added");

    await button(page, "Pause").click();
    for (let i = 1; i <= 210; i++) await create({ name: `burst-${i}` });
    await page.getByText("210 new events").waitFor();
    expect(await rows.count()).toBe(3);
    await button(page, "Resume").click();
    await shown(rows.first()).toContain("burst-210");
    expect(await rows.count()).toBe(200);
  });

  it("resumes the feed from an opaque id, and starts again from the last events after a 410", async () => {
    const { create } = await register("gap");
    await create({ name: "earlier" });
    const page = await signIn("gap/watches");
    const answers = [
      { contentType: "text/event-stream", body: ": waiting\nid: not-a-number\n\n" },
      { status: 410, json: { type: "about:blank", code: "Expired", detail: "that position has left the history" } },
    ];
    const asked: unknown[] = [];
    await page.route(/\/events\?/, (route) => {
      if (route.request().headers().accept !== "text/event-stream") return route.continue();
      const { searchParams } = new URL(route.request().url());
      asked.push([searchParams.get("last"), searchParams.get("after"), route.request().headers()["last-event-id"]]);
      const answer = answers.shift();
      return answer ? route.fulfill(answer) : route.continue();
    });
    await page.getByRole("link", { name: "Live feed" }).click();
    await shown(page.getByRole("main")).toMatch(/fell behind the retained history.*Added gap\/earlier/);
    expect(asked).toEqual([
      ["100", null, undefined],
      ["100", null, "not-a-number"],
      ["100", null, undefined],
    ]);
  });

  it("adds a webhook, shows its secret once, tests it, and pauses it without loss", async () => {
    const { create } = await register("hooks");
    const receiver = await receiverForTest();
    const page = await signIn("hooks/webhooks");
    const dialog = page.getByRole("dialog");
    await button(page, "Add webhook").click();
    await dialog.getByLabel("Name", { exact: true }).fill("alerts");
    await dialog.getByLabel("URL").fill(receiver.url);
    await dialog.getByLabel("main").check();
    await button(dialog, "Add webhook").click();
    receiver.secret = await dialog.getByText(/^whsec_/).innerText();
    await button(dialog, "Done").click();
    await shown(page.locator(":focus")).toBe("Add webhook");
    expect(await page.content()).not.toContain(receiver.secret);

    const card = page.getByRole("article", { name: "alerts" });
    receiver.answerNext(500);
    await button(card, "Send test").click();
    await shown(card.getByRole("alert")).toMatch(/did not arrive.*500/);
    await button(card, "Send test").click();
    await shown(card.getByRole("status")).toMatch(/took the test event at [\d:]+: HTTP 200/);

    await button(card, "Pause").click();
    await shown(card).toContain("Paused");
    await create({ name: "held" });
    await shown(card).toContain("Backlog 1");
    await button(card, "Resume").click();
    await expect.poll(receiver.summary).toEqual(["test", "added hooks/held"]);

    await button(card, "Resync webhook alerts").click();
    await button(dialog, "Resync").click();
    await expect.poll(() => receiver.summary().slice(2)).toEqual(["added hooks/held", "synced"]);
  });

  it("says why an event did not arrive, and retries or discards dead letters", async () => {
    const { api, create, kubectl } = await register("dead");
    const receiver = await receiverForTest({ answer: () => 500 });
    const { url, secret } = receiver;
    await api("PUT", "/webhooks/audit", { url, secret, watches: ["main"], types: ["added"], retrySeconds: [] });
    const deadLetters = async () => (await api("GET", "/webhooks/audit")).body.status.deadLetters;
    await create({ name: "first" });
    await kubectl("label", "configmap", "first", "a=b");
    await expect.poll(deadLetters).toBe(1);
    const page = await signIn("dead/webhooks");
    const dialog = page.getByRole("dialog");
    await shown(page.getByRole("main")).toMatch(/Needs attention.*Dead letters 1 .*answered 500/);

    await button(page, "Why did an event not arrive?").click();
    await dialog.getByLabel("Object").fill("dead/first");
    await button(dialog, "Explain").click();
    await shown(dialog).toMatch(/Updated.*Left out.*types.*Added.*Dead.*500/);
    await button(dialog, "Close").click();

    await button(page, "Dead letters").click();
    await shown(dialog).toContain("dead/first");
    receiver.answerNext(200);
    await button(dialog, "Retry all").click();
    await shown(dialog).toMatch(/Queued 1 event again.*No dead letters/);
    await expect.poll(receiver.summary).toEqual(["added dead/first"]);
    await button(dialog, "Close").click();

    await create({ name: "second" });
    await expect.poll(deadLetters).toBe(1);
    await button(page, "Dead letters").click();
    await button(dialog, "Discard all dead letters").click();
    await button(dialog, "Discard").click();
    await shown(dialog).toContain("No dead letters");
    expect(await deadLetters()).toBe(0);
  });

  it("disables from the start each control that a token may not use", async () => {
    const { api, webhook } = await register("reader");
    await webhook("audit");
    await api("PUT", "/alerts/any", { watch: "main", when: "true" });
    const page = await signIn("reader/watches", { token: READ_TOKEN });
    const enabled = page.getByRole("main").getByRole("button", { disabled: false });
    for (const [view, name, buttons] of [
      ["Watches", "main", "Check connection"],
      ["Alerts", "any", "Check connection"],
      ["Webhooks", "audit", "Check connection Dead letters Why did an event not arrive?"],
      ["Clusters", "reader", ""],
    ]) {
      await link(page, view).click();
      await page.getByRole("article", { name }).waitFor();
      await shown(enabled).toBe(buttons);
    }
    await shown(page.getByRole("banner")).toBe("Watchpost Read only Sign out");
  });

  it("shows a scoped token its own share of a set, and nothing else", async () => {
    const [own, other] = [await register("team"), await register("rival")];
    await own.api("PUT", "/watches/all", { resource: "*.apps" });
    await own.api("PATCH", "/watches/main", { namespaces: ["team", "rival"] });
    await Promise.all([own.create({ name: "ours" }), other.create({ name: "theirs" })]);
    await expect.poll(async () => (await own.api("GET", "/watches/main")).body.status.objects).toBe(2);
    const { body } = await shared.worker.api("PUT", "/v1/tokens/team", { clusters: ["team"], namespaces: ["team"] });
    const page = await signIn("", { token: body.token });
    for (const [link, content] of [
      ["Watchpost", "Backlog"],
      ["team", "Nothing is firing"],
      ["Watches", "5 kinds"],
      ["1 object", "ours"],
      ["Live feed", "ours"],
    ]) {
      await page.getByRole("link", { name: link, exact: true }).click();
      await shown(page.getByRole("main")).toContain(content);
      expect(await page.getByRole("main").innerText(), link).not.toMatch(/rival|theirs|outside/);
    }
    await own.api("PATCH", "/watches/all", { exclude: ["ds"] });
    await expect.poll(() => own.statusOf("/watches/all")).toMatchObject({ skipped: [{ reason: "Excluded" }] });
    await page.goto(`${shared.worker.url}/#/team/watches?members=all`);
    await shown(page.getByRole("table", { name: "Skipped by all" })).toContain("The set excludes it.");
  });

  it("fits every view on a narrow phone, in the dark", async () => {
    const name = "phone-with-a-name-that-is-much-longer-than-its-screen-is-wide";
    const { api, create } = await register(name);
    const { url, secret } = await receiverForTest();
    await api("PUT", `/webhooks/${name}`, { url, secret, watches: ["main"], paused: true });
    await api("PUT", `/alerts/${name}`, { watch: "main", when: "true" });
    await create({ name: "x".repeat(200), labels: { long: "y".repeat(63) } });
    const page = await signIn("", { viewport: { width: 320, height: 640 }, colorScheme: "dark" });
    for (const [link, content] of [
      ["Watchpost", "Backlog"],
      [name, "Changed before it"],
      ["Watches", "ConfigMap"],
      ["Compare", "The record does not reach back"],
      ["Objects", "xxx"],
      ["Timeline", "xxx"],
      ["Live feed", "Added"],
      ["Alerts", "Firing 1"],
      ["Webhooks", "Send test"],
    ]) {
      await page.getByRole("link", { name: link, exact: true }).click();
      await shown(page.getByRole("main")).toContain(content);
      expect(await page.evaluate("document.documentElement.scrollWidth"), link).toBe(320);
    }
    expect(await page.evaluate("getComputedStyle(document.body).backgroundColor")).toBe("rgb(14, 18, 20)");
  });
});
