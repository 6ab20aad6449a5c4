import { expect, it, onTestFinished } from "vitest";
import { freePort } from "../../../scripts/cluster/free-port.ts";
import { button, link, shown } from "./browser.ts";
import { describeDashboard, register, shared, signIn } from "./stage.ts";

const names = (page) => page.getByRole("table", { name: "Objects" }).getByRole("link");
const events = (page) => page.getByRole("list", { name: "Events" }).getByRole("listitem");

async function search(page, label, text) {
  await page.getByLabel(label, { exact: true }).fill(text);
  await page.keyboard.press("Enter");
}

describeDashboard("the dashboard's views", () => {
  it("follow the cluster through an outage, an open object too", async () => {
    const { create, patch, kubectl } = await register("outage");
    for (const name of ["goes", "stays"]) await create({ name });
    const page = await signIn("outage/objects");
    await link(page, "goes").click();
    await patch("goes", { data: { mode: "new" } });
    await shown(page.getByRole("dialog")).toContain('"mode": "new"');
    await shared.cluster.stopApiServer();
    await shown(page.getByRole("dialog")).toContain("The watch main is retrying");
    await shown(page.getByRole("main")).toMatch(/^outage Out of contact/);
    await shared.cluster.startApiServer();
    await kubectl("delete", "configmap", "goes");
    await shown(page.getByRole("dialog")).toContain("The watch does not have it now");
    await page.keyboard.press("Escape");
    await shown(names(page)).toBe("stays");
    await shown(page.getByRole("main")).not.toContain("out of date");
  });

  it("show dead letters that fail again, and take back a passed test after a newer failure", async () => {
    const { create, webhook } = await register("again");
    const receiver = await webhook("audit", { retrySeconds: [1] }, { answer: () => 500 });
    const page = await signIn("again/webhooks");
    receiver.answerNext(200);
    await button(page, "Send test").click();
    await shown(page.getByRole("main")).toContain("took the test event");
    for (const name of ["a", "b", "c"]) await create({ name });
    await shown(page.getByRole("main")).toContain("Dead letters 3");
    await shown(page.getByRole("main")).not.toContain("took the test event");
    await button(page, "Dead letters").click();
    await button(page, "Retry all").click();
    await shown(page.getByRole("dialog")).toContain("No dead letters");
    await shown(page.getByRole("dialog")).toMatch(/again\/a.*again\/b.*again\/c/);
    await button(page, "Discard all dead letters").click();
    await button(page, "Discard").click();
    await shown(page.getByRole("dialog")).toContain("No dead letters");
    expect(await page.getByRole("dialog").innerText()).not.toContain("Queued");
  });

  it("put first a cluster that cannot be reached, then one with a failing webhook, on a phone", async () => {
    for (const name of ["a", "b", "c"]) await register(name);
    const { create, webhook } = await register("last");
    await webhook("audit", {}, { answer: () => 500 });
    await create({ name: "a" });
    const page = await signIn("", { viewport: { width: 360, height: 640 } });
    await shown(page.getByRole("article").first()).toMatch(/^last Needs attention.*1 webhook needs attention/);

    onTestFinished(async () => void (await shared.worker.api("DELETE", "/v1/clusters/shut")));
    await button(page, "Add cluster").click();
    await page.getByLabel("Name", { exact: true }).fill("shut");
    await search(page, "API server", `https://127.0.0.1:${await freePort()}`);
    await shown(page.getByRole("article").first()).toMatch(/^shut Unreachable.*Cannot reach the cluster/);
    await link(page, "shut").click();
    await shown(page.getByRole("main")).toMatch(/^shut Unreachable.*Cannot reach the cluster/);
    expect(await page.getByRole("main").innerText()).not.toMatch(/\.\.|PUT/);
  });

  it("keep the page and the open object in the address, and start each search at page one", async () => {
    const { create, untilHolds } = await register("pages");
    for (let n = 100; n < 202; n++) await create({ name: `map-${n}`, labels: { all: "yes" } });
    await untilHolds(102);
    const page = await signIn("pages/objects");
    await search(page, "Label selector", "all");
    for (const first of ["map-100", "map-150"]) {
      await shown(names(page).first()).toBe(first);
      await button(page, "Next").click();
    }
    await link(page, "map-201").click();

    const other = await signIn(page.url().split("#/")[1]);
    await shown(other.getByRole("dialog")).toContain('"name": "map-201"');
    await button(other, "Close").click();
    await shown(names(other)).toBe("map-200 map-201");
    await button(other, "Previous").click();
    await shown(names(other).first()).toBe("map-150");

    await page.goBack();
    await page.getByRole("dialog").waitFor({ state: "detached" });
    await search(page, "Label selector", "!all");
    await shown(page.getByRole("main")).toContain("Nothing matches");
    await search(page, "Label selector", "all");
    await shown(names(page).first()).toBe("map-100");
  });

  it("say what an address names that is gone", async () => {
    await register("gone");
    const page = await signIn("gone/watches");
    for (const [view, noun] of [
      ["gone/objects?watch=old", "watch"],
      ["gone/feed?watch=old", "watch"],
      ["gone/timeline?watch=old", "watch"],
      ["gone/watches?open=object&of=old&subject=a", "watch"],
      ["gone/watches?open=dead-letters&of=old", "webhook"],
      ["gone/watches?open=delivery&of=old", "webhook"],
      ["gone/watches?open=instances&of=old", "alert"],
      ["old/watches", "cluster"],
    ]) {
      await page.goto(`${shared.worker.url}/#/${view}`);
      await shown(page.getByRole("main")).toMatch(new RegExp(`There is no ${noun} .old.`));
    }
  });

  it("find objects by selectors as people type them, or say why not, with boxes that agree", async () => {
    const { create, watch } = await register("typed", "pods");
    await watch("spaces", "serviceaccounts", { namespaces: ["typed", "shpo"] });
    for (const name of ["x", "y"]) await create({ name }, { spec: { containers: [{ name, image: name }] } });
    const page = await signIn("typed/watches");
    await shown(page.getByRole("article", { name: "spaces" })).toContain("no namespace named “shpo”.");
    await link(page, "Objects").click();
    for (const [selector, found] of [
      ["metadata.name = x", "x"],
      [".metadata.name=y", "y"],
      ["spec.containers[0].image=x", "x"],
    ]) {
      await search(page, "Field selector", selector);
      await shown(names(page)).toBe(found);
    }
    await search(page, "Field selector", "containers[0].image=x");
    await shown(page.getByRole("main")).toContain("No object has the field containers.0.image");
    await search(page, "Field selector", "");
    await search(page, "Namespace", "shop,pay");
    await shown(page.getByRole("main")).toContain("Must be one namespace");

    await page.getByLabel("Namespace").fill("other");
    await page.getByLabel("Watch", { exact: true }).selectOption("spaces");
    await shown(page.getByRole("main")).toContain("This watch follows only typed, shpo");
    await page.getByLabel("Label selector").fill("never-sent");
    await page.goBack();
    const boxes = () =>
      Promise.all(["watch", "namespace", "labelSelector"].map((name) => page.locator(`[name=${name}]`).inputValue()));
    await expect.poll(boxes).toEqual(["main", "shop,pay", ""]);
  });

  it("keep the events of a name, and of a quiet watch, while others pour in", async () => {
    const { create, watch, kubectl, untilHolds } = await register("narrow");
    await watch("quiet", "secrets");
    await kubectl("create", "secret", "generic", "rare");
    await create({ name: "needle" });
    const page = await signIn("narrow/feed");
    await page.getByLabel("Name contains").fill("NEEDLE");
    await shown(events(page).locator("a")).toBe("narrow/needle");
    for (let n = 0; n < 210; n++) await create({ name: `hay-${n}` });
    await untilHolds(211);
    await create({ name: "needle-2" });
    await shown(events(page).locator("a")).toBe("narrow/needle-2 narrow/needle");
    await page.reload();
    await shown(events(page).locator("a")).toBe("narrow/needle-2 narrow/needle");

    await button(page, "Pause").click();
    await create({ name: "needle-3" });
    await page.getByText("1 new event").waitFor();
    await page.getByLabel("Name contains").fill("");
    await page.getByLabel("Watch", { exact: true }).selectOption("quiet");
    await shown(events(page).locator("a")).toBe("narrow/rare");
    await page.goBack();
    await shown(events(page).first().locator("a")).toBe("narrow/needle-2");
    await shown(page.getByRole("status")).toBe("Paused");
  });

  it("mark the event whose delivery was asked for, beside the filter", async () => {
    const { create, patch, webhook } = await register("marked");
    await webhook("audit", { filter: 'object.data.n != "2"' });
    await create({ name: "app" }, { data: { n: "0" } });
    for (const n of ["1", "2", "3"]) await patch("app", { data: { n } });
    const page = await signIn("marked/feed");
    await shown(events(page).first()).toContain("data.n 2 3");
    await events(page).nth(1).getByRole("button").click();
    await shown(page.locator("tr[aria-current]")).toMatch(/The event that you chose.*Left out The filter was false/);
    await shown(page.getByRole("dialog")).toContain('filter: object.data.n != "2"');
  });

  it("copy with no clipboard API, and show every label on request", async () => {
    const { create } = await register("copy");
    await create({ name: "app", labels: { a: "1", b: "2", c: "3", d: "4" } });
    const page = await signIn("copy/objects", { permissions: ["clipboard-read"] });
    await button(page, "2 more").click();
    await shown(page.getByRole("table")).toContain("a=1 b=2 c=3 d=4");
    await page.evaluate("window.board = navigator.clipboard; delete Navigator.prototype.clipboard");
    await link(page, "app").click();
    await button(page, "Copy JSON").click();
    await button(page, "Copied").waitFor();
    expect(JSON.parse(await page.evaluate("board.readText()")).metadata.name).toBe("app");
  });
});
