import { expect, it } from "vitest";
import { RULE_NAMES } from "../../../src/preset/index.ts";
import { apiClient } from "../../support/worker.ts";
import { button, link, shown } from "./browser.ts";
import { describeDashboard, receiverForTest, register, shared, signIn } from "./stage.ts";

const outcomes = (page) => page.getByRole("log");

async function fill(page, values) {
  for (const [label, value] of Object.entries(values))
    await page.getByRole("dialog").getByLabel(label, { exact: true }).fill(value);
}

async function confirm(page, name, verb = name.split(" ")[0]) {
  await button(page, name).click();
  await button(page.getByRole("dialog"), verb).click();
}

/** The next save reaches Watchpost, and its answer never comes back. */
async function loseAnswer(page, path) {
  let isLost = false;
  await page.route(`**/${path}`, async (route) => {
    if (isLost || route.request().method() !== "PUT") return route.continue();
    isLost = true;
    await route.fetch();
    await route.abort();
  });
}

describeDashboard("editing in the dashboard", () => {
  it("changes only the fields that were edited, and keeps a webhook's backlog, secret and headers", async () => {
    const { api, create, webhook } = await register("edit");
    const settings = {
      paused: true,
      headers: { "X-Team": "shop" },
      once: { seconds: 5, key: "type" },
      retrySeconds: [],
      trigger: ["/a,b"],
      types: ["deleted", "added"],
      filter: "true &&\r\ntrue",
    };
    const receiver = await webhook("audit", settings);
    await create({ name: "held" });
    const page = await signIn("edit/webhooks");
    await button(page, "Edit webhook audit").click();
    const meanwhile = { concurrency: 3, types: ["updated", "added"] };
    const { status, ...before } = (await api("PATCH", "/webhooks/audit", meanwhile)).body;
    await page.getByText("More settings").click();
    await fill(page, { "Events in a request": "0", "Or for each value of": "" });
    await button(page, "Save").click();
    await shown(page.locator("small.invalid")).toBe("Must be at least 1.");
    await fill(page, { "Events in a request": "5", "Updates that count": "/a,b, /c d /e" });
    await page.getByLabel("Paused").uncheck();
    await button(page, "Save").click();
    await shown(outcomes(page)).toContain("The webhook audit is saved.");
    expect((await api("GET", "/webhooks/audit")).body).toEqual({
      ...before,
      paused: false,
      batch: 5,
      trigger: ["/a,b", "/c d", "/e"],
      once: { seconds: 5 },
      status: expect.anything(),
    });
    await expect.poll(receiver.summary).toEqual(["added edit/held"]);
    expect(receiver.requests[0].headers["x-team"]).toBe("shop");

    await button(page, "Edit webhook audit").click();
    await page.getByText("More settings").click();
    await page.getByLabel("Remove the stored headers").check();
    await button(page, "Save").click();
    await expect
      .poll(async () => (await api("GET", "/webhooks/audit")).body.status.credentials.sort())
      .toEqual(["secret", "url"]);
  });

  it("edits a watch, a set and a cluster", async () => {
    const { api, watch } = await register("others");
    await watch("apps", "*.apps");
    const page = await signIn("others/watches");
    await shown(page.getByRole("article").getByRole("heading")).toBe("apps main");
    await link(page, /^5 kinds/).click();
    await shown(page.getByRole("table", { name: "Members of apps" })).toContain("apps.deployments.apps Live");
    for (const [name, path, values, changes] of [
      [
        "watch main",
        "/watches/main",
        { "Label selector": "a=b", "Fields to drop": "none" },
        { labelSelector: "a=b", drop: [] },
      ],
      ["watch apps", "/watches/apps", { "Kinds to leave out": "ds, sts, depoy" }, { exclude: ["ds", "sts", "depoy"] }],
      ["cluster others", "", { "History, in seconds": "3600" }, { historySeconds: 3600 }],
    ]) {
      const { body } = await api("GET", path);
      await button(page, `Edit ${name}`).click();
      await page.getByText("More settings").click();
      await fill(page, values);
      await button(page, "Save").click();
      await shown(outcomes(page)).toContain(`The ${name} is saved.`);
      expect((await api("GET", path)).body).toEqual({ ...body, ...changes, status: expect.anything() });
    }
    await shown(page.getByRole("main")).toMatch(/^others Live.*3 kinds/);
    await shown(page.getByRole("article", { name: "apps" })).toContain("no kind named “depoy” to leave out");
    await confirm(page, "Delete cluster others");
    await shown(page.getByRole("main")).toContain("No cluster yet");
  });

  it("previews an unsaved filter and template on a real object", async () => {
    const { api, create, untilHolds } = await register("preview");
    await create({ name: "app" }, { data: { mode: "<b>fast</b>" } });
    await untilHolds(1);
    await api("PUT", "/alerts/any", { watch: "main", when: "false" });
    const page = await signIn("preview/webhooks");
    const preview = page.getByRole("region", { name: "Preview" });
    await button(page, "Add webhook").click();
    await page.getByLabel("main").check();
    await page.getByLabel("Format").selectOption("discord");
    await fill(page, { Text: "Now {{ object.data.mode }}" });
    for (const [Filter, outcome] of [
      ["has(object.data)", /preview\/app would be sent.*Now .*fast/],
      ["false", /would be left out: the filter is not true/],
      ["object.spec.x", /would be left out.*filter: .*spec/],
      ["object.(", /filter: /],
    ]) {
      await fill(page, { Filter });
      await button(page, "Preview").click();
      await shown(preview).toMatch(outcome);
    }
    await fill(page, { Filter: "", Text: "" });
    await page.getByLabel("every alert").check();
    await page.getByLabel("Format").selectOption("cloudevents");
    await page.getByText("More settings").click();
    await fill(page, { Body: '"{{ object.nope }}"' });
    await button(page, "Preview").click();
    await shown(preview).toMatch(
      /last event of preview\/app could not be sent.*The alert any, firing for preview\/app/,
    );
    expect((await api("GET", "/webhooks")).body.items).toEqual([]);
  });

  it("keeps a secret on screen after a second Enter, and tells the outcome of a save that was closed", async () => {
    await register("slow");
    const { url } = await receiverForTest();
    const page = await signIn("slow/webhooks");
    const secret = page.getByRole("dialog").getByText(/^whsec_/);
    const begin = async (Name, URL = url) => {
      await button(page, "Add webhook").click();
      await page.getByLabel("main").check();
      await fill(page, { Name, URL });
      await page.keyboard.press("Enter");
    };
    await begin("twice");
    await page.keyboard.press("Enter");
    await secret.waitFor();
    await page.keyboard.press("Enter");
    await button(page, "Done").click();

    await loseAnswer(page, "webhooks/lost");
    await begin("lost");
    await shown(page.getByRole("dialog")).toContain("Watchpost did not answer");
    await page.keyboard.press("Enter");
    await secret.waitFor();
    await button(page, "Done").click();

    for (const [name, address] of [
      ["closed", url],
      ["refused", "nowhere"],
    ]) {
      const arrived = Promise.withResolvers();
      await page.route(`**/webhooks/${name}`, (route) =>
        route.request().method() === "PUT" ? arrived.resolve(route) : route.continue(),
      );
      await begin(name, address);
      const held = await arrived.promise;
      await page.keyboard.press("Escape");
      await link(page, "Watches").click();
      await held.continue();
      if (name === "refused") break;
      await shown(page.getByRole("dialog")).toMatch(/The webhook closed is added.*whsec_/);
      await button(page, "Done").click();
      await link(page, "Webhooks").click();
    }
    await shown(outcomes(page)).toContain("That did not work: url: must be a full URL");
  });

  it("retries now, replays, makes a new secret, and warns of a resync that leaves objects out", async () => {
    const { create, webhook } = await register("again");
    const receiver = await webhook("audit", { retrySeconds: [3600], filter: 'object.metadata.name == "a"' });
    receiver.answerNext(500);
    for (const name of ["a", "b"]) await create({ name });
    const page = await signIn("again/webhooks", { timezoneId: "Asia/Kolkata" });
    await shown(page.getByRole("article")).toMatch(/The next attempt is at .*\d\d:\d\d:\d\d/);
    await button(page, "Retry now").click();
    await expect.poll(receiver.summary).toEqual(["added again/a"]);

    await confirm(page, "Replay webhook audit");
    await shown(outcomes(page)).toContain("The replay since");
    await expect.poll(() => receiver.events.at(-1).data.replayed).toBe(true);

    await confirm(page, "New secret for webhook audit", "New secret");
    const secret = await page.getByText(/^whsec_/).innerText();
    expect(secret).not.toBe(receiver.secret);
    receiver.secret = secret;
    await button(page, "Done").click();

    await button(page, "Resync webhook audit").click();
    await shown(page.getByRole("dialog")).toContain("leaves objects out");
    await button(page.getByRole("dialog"), "Resync").click();
    await shown(outcomes(page)).toContain("is sent the objects that pass its filter");
    await expect.poll(() => receiver.summary().slice(2)).toEqual(["added again/a", "synced"]);
  });

  it("adds an alert after a preview, shows it pending, and firing once it is edited", async () => {
    const { create, untilHolds } = await register("alerting");
    for (let n = 0; n < 7; n++) await create({ name: `bad-${n}` }, { data: { state: "bad" } });
    await untilHolds(7);
    const page = await signIn("alerting/alerts");
    await button(page, "Add alert").click();
    await page.getByLabel("Rule").selectOption("A condition of my own");
    expect(await page.getByLabel("Resolve after").inputValue()).toBe("300");
    await fill(page, {
      Name: "bad",
      When: 'object.data.state == "bad"',
      "Fire after, in seconds": "600",
      Summary: "{{ owner.name }} is bad",
      "Try it on": "alerting/bad-3",
    });
    await page.keyboard.press("Enter");
    await shown(page.getByRole("region", { name: "Preview" })).toMatch(/is true for alerting\/bad-3.*bad-3 is bad/);
    await button(page.getByRole("dialog"), "Add alert").click();
    await shown(page.getByRole("article")).toMatch(/^bad Pending.*Firing 0 Pending 7/);
    await button(page, "Edit alert bad").click();
    await fill(page, { "Fire after, in seconds": "" });
    await button(page, "Save").click();
    await shown(page.getByRole("main")).toMatch(/^alerting Firing.*7 firing/);
    await link(page, "All 7 instances").click();
    await link(page.getByRole("dialog"), "alerting/bad-6").last().click();
    await shown(page.getByRole("dialog")).toContain('"name": "bad-6"');
  });

  it("names what needs a watch, and starts again from the preset and a built-in rule, on a phone", async () => {
    const { api, create, watch, webhook, untilHolds } = await register("preset");
    await create({ name: "app" });
    await untilHolds(1);
    await watch("twin", "configmaps");
    await webhook("audit");
    await api("PUT", "/alerts/mine", { watch: "main", when: "false" });
    const page = await signIn("preset/watches", { viewport: { width: 375, height: 667 } });
    const [main, dialog] = [page.getByRole("main"), page.getByRole("dialog")];
    await shown(main).toContain("2 watches · 1 object Add");
    await api("DELETE", "/watches/twin");
    await button(page, "Delete watch main").click();
    await shown(dialog).toContain("It is used by the alert mine, and the webhook audit.");
    await button(dialog, "Delete").click();
    await shown(main).toMatch(/Needs attention.*A watch is missing for the alert mine, and the webhook audit/);

    await link(page, /^Alerts/).click();
    await button(page, "Add alert").press("Enter");
    await shown(dialog).toContain("judges pods. It cannot fire until a watch holds them.");
    await page.keyboard.press("ArrowDown");
    await page.keyboard.press("ArrowDown");
    await page.keyboard.press("ArrowDown");
    await expect.poll(() => dialog.getByLabel("Name", { exact: true }).inputValue()).toBe("pod-pending");
    await fill(page, { "Fire after, in seconds": "5" });
    await page.keyboard.press("Enter");
    await shown(outcomes(page)).toContain("The alert pod-pending is added.");
    const own = async () => (await api("PATCH", "/alerts/pod-pending?dryRun=true", {})).body;
    expect(await own()).toEqual({ name: "pod-pending", rule: "pod-pending", forSeconds: 5, changes: [] });

    await link(page, /^Watches/).click();
    await button(page, "Add the recommended set-up").press("Enter");
    await shown(outcomes(page)).toContain("The recommended watch and alerts are added.");
    expect((await api("GET", "/watches/all")).body.resource).toBe("*");
    expect((await api("GET", "/alerts")).body.items).toHaveLength(RULE_NAMES.length + 1);
    expect((await own()).forSeconds).toBe(5);
  });

  it("pauses at a double click, drops old outcomes, and promises only what a paused chat gets", async () => {
    const { webhook } = await register("chat");
    const receiver = await webhook("talk", { format: "slack" });
    const page = await signIn("chat/webhooks");
    const [card, dialog] = [page.getByRole("article"), page.getByRole("dialog")];
    receiver.answerNext(500);
    await button(card, "Send test").click();
    await shown(card).toContain("did not arrive");
    await button(card, "Edit webhook talk").click();
    await fill(page, { URL: `${receiver.url}?mended` });
    await button(dialog, "Save").click();
    await shown(card).not.toContain("did not arrive");

    await button(card, "Pause").click();
    await button(card, "Resume").dispatchEvent("click", { detail: 2 });
    await button(card, "Resync webhook talk").click();
    await shown(dialog).toMatch(/each as a message of its own\. The webhook is paused, so nothing is sent/);
    await button(dialog, "Resync").click();
    await shown(outcomes(page)).toContain("of 1 watch once it is resumed.");
    await confirm(page, "Replay webhook talk");
    await shown(outcomes(page)).toContain("begins once the webhook is resumed");
  });

  it("makes, narrows and revokes a token", async () => {
    const page = await signIn("", { timezoneId: "Asia/Kolkata" });
    await link(page, "Tokens").click();
    await button(page, "Add token").click();
    await fill(page, { Name: "shop", Clusters: "prdo", Expires: "2020-01-01T05:30" });
    await page.keyboard.press("Enter");
    await shown(page.getByRole("alert")).toMatch(/^There is no cluster “prdo”\. Its expiry, 2020-.* has passed/);
    await fill(page, { Clusters: "", Namespaces: "shop, pay", Expires: "2099-01-01T05:30" });
    await loseAnswer(page, "tokens/shop");
    await page.keyboard.press("Enter");
    await shown(page.getByRole("dialog")).toContain("Watchpost did not answer");
    await page.keyboard.press("Enter");
    const api = apiClient(shared.worker.url, await page.getByText(/^wp_/).innerText());
    await button(page, "Done").click();
    await expect
      .poll(async () => (await api("GET", "/v1/access")).body)
      .toEqual({ access: "read", namespaces: ["shop", "pay"], expiresAt: "2099-01-01T00:00:00Z" });
    await button(page, "Edit token shop").click();
    await fill(page, { Namespaces: "shop" });
    await button(page, "Save").click();
    await shown(page.getByRole("table")).toContain("namespaces: shop 2099-01-01 05:30:00");
    await confirm(page, "Revoke token shop");
    await shown(page.getByRole("main")).toContain("No token yet");
  });
});
