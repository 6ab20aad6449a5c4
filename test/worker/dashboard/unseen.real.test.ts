import { expect, it } from "vitest";
import { item } from "../../support/handles.ts";
import { button, link, shown } from "./browser.ts";
import { describeDashboard, register, shared, signIn } from "./stage.ts";

const spec = { containers: [{ name: "a", image: "a:1" }] };
const secondOf = (time: number) => new Date(time).toISOString().replace(/\.\d+/, "");
const untilPast = (time: number) => expect.poll(Date.now).toBeGreaterThan(time);
const go = (page, view: string) => page.goto(page.url().replace(/#.*/, `#/${view}`));
const lane = (page, name: string) => page.getByRole("listitem", { name: `Pod ${name}` });

/** What a row draws from left to right, by its labels. */
const drawn = (row) =>
  expect.poll(() =>
    row
      .locator(".bar, .unseen")
      .evaluateAll((all) =>
        all
          .sort((a, b) => Number.parseFloat(a.style.left) - Number.parseFloat(b.style.left))
          .map((each) => each.ariaLabel.split(",")[0]),
      ),
  );

describeDashboard("what the dashboard did not see", () => {
  it("marks the time in which Watchpost was down in every view, and shows late changes where they happened", async () => {
    const { create, patch, kubectl, untilHolds, statusOf } = await register("down", "pods");
    for (const name of ["steady", "web", "old"]) await create({ name }, { spec });
    await patch("steady/status", { status: { phase: "Running" } });
    await untilHolds(3);
    await untilPast(Date.now() + 2000);
    // A change moves the last contact that a restart remembers.
    await patch("steady", { metadata: { labels: { a: "b" } } });
    await untilPast(Date.now() + 1000);
    await shared.worker.stop();
    await untilPast(Date.now() + 1000);
    await kubectl("set", "image", "pod/web", "a=a:2");
    await kubectl("delete", "pod", "old");
    await create({ name: "new" }, { spec });
    const unseen = secondOf(Date.now() + 1000);
    await untilPast(Date.parse(unseen) + 1000);
    await shared.worker.restart();
    await expect.poll(() => statusOf("/watches/main")).toMatchObject({ phase: "live" });

    const page = await signIn("down/timeline?namespace=down");
    const main = page.getByRole("main");
    const gap = /The watch main did not see the (cluster|namespace down) from [\d: -]+ to /;
    await drawn(lane(page, "steady")).toEqual(["Pending", "Running", "Not seen", "Running"]);
    await shown(page.getByRole("list", { name: "Legend" })).toContain("Not seen");
    await shown(main).toMatch(gap);
    expect(
      await lane(page, "steady")
        .getByRole("img", { name: /^Not seen, / })
        .count(),
    ).toBe(1);
    await lane(page, "old")
      .getByTitle(/^deleted between /)
      .waitFor();

    await go(page, `down/timeline?namespace=down&until=${unseen}`);
    await drawn(lane(page, "steady")).toEqual(["Pending", "Running", "Not seen"]);
    await link(lane(page, "new"), "new").click();
    await shown(page.getByRole("dialog")).toMatch(/did not see .* Not known/);
    await link(page, "History").click();
    await shown(page.getByRole("dialog")).toMatch(gap);

    await go(page, `down/objects?at=${unseen}&labelSelector=no%3Dsuch`);
    await shown(main).toMatch(/did not see .* Not known/);
    await go(page, `down/objects?at=${unseen}&open=object&of=main&subject=down%2Fweb`);
    await shown(page.getByRole("dialog")).toMatch(/did not see .*"image": "a:1"/);

    await go(page, "down/feed");
    await shown(page.locator(".event .link")).toMatch(/^down\/new down\/web down\/old /);
    await shown(main).toMatch(gap);
    await shown(page.locator(".event").filter({ hasText: "down/old" })).toMatch(
      /^between [\d: -]+ and [\d: -]+ Deleted/,
    );
    await shown(page.locator(".event").filter({ hasText: "a:2" })).toContain("found at");
  });

  it("tells an object that left a watch from one that was deleted", async () => {
    const { api, create, patch, untilHolds } = await register("left", "pods");
    await create({ name: "narrowed" }, { spec });
    await create({ name: "relabelled", labels: { app: "web" } }, { spec });
    await untilHolds(2);
    await api("PATCH", "/watches/main", { labelSelector: "app=web" });
    await untilHolds(1);
    await patch("relabelled", { metadata: { labels: { app: "other" } } });
    await untilHolds(0);
    const page = await signIn("left/timeline?namespace=left");
    await drawn(lane(page, "narrowed")).toEqual(["Pending", "Not seen"]);
    await lane(page, "relabelled")
      .getByTitle(/^deleted, or no longer matches the selector at/)
      .waitFor();
    expect(await page.locator(".mark.deleted").count()).toBe(0);

    await api("PATCH", "/watches/main", { labelSelector: null });
    await drawn(lane(page, "narrowed")).toEqual(["Pending", "Not seen", "Pending"]);
    await page.reload();
    await drawn(lane(page, "narrowed")).toEqual(["Pending", "Not seen", "Pending"]);
    await lane(page, "narrowed")
      .getByTitle(/^watched again at/)
      .click();
    await shown(page.getByRole("dialog").locator(".badge")).toBe("Watched again No longer watched Added");
  });

  it("takes in the change of the second that it printed", async () => {
    const { api, create, untilHolds } = await register("second");
    await untilPast(Date.now() + 1000);
    await create({ name: "app" });
    await untilHolds(1);
    const time = Date.parse((await api("GET", "/events")).body.items[0].time);
    await untilPast(time + 1000);
    const page = await signIn(`second/objects?at=${secondOf(time)}`);
    await shown(page.getByRole("table").getByRole("link")).toBe("app");
  });

  it("does not show a set that records nothing as well, or as empty", async () => {
    const { api, statusOf } = await register("typo");
    await api("PUT", "/watches/apps", { resource: "*.aps" });
    await expect.poll(() => statusOf("/watches/apps")).toMatchObject({ phase: "retrying" });
    const page = await signIn("typo/objects?watch=apps");
    await shown(page.getByRole("main")).toMatch(/nothing on record.*records nothing/);
    await button(page, "Check connection").click();
    await shown(page.getByRole("table", { name: "Checks" })).toMatch(/Watch apps Failed/);
  });

  it("says of a firing alert that no webhook took it", async () => {
    const { api, create, webhook } = await register("unsent");
    await webhook("team", { watches: [], alerts: ["*"], filter: 'object.metadata.name == "ours"' });
    await api("PUT", "/alerts/any", { watch: "main", when: "true" });
    for (const name of ["ours", "theirs"]) await create({ name });
    const card = (await signIn("unsent/alerts")).getByRole("article", { name: "any" });
    await shown(card).toContain("2 firing, and no webhook took 1 of them");
    await shown(card.locator('td[data-label="Sent to"]')).toMatch(
      /^(team No webhook took it|No webhook took it team)$/,
    );
  });

  it("counts the events that a change drops, and asks first", async () => {
    const { create, watch, webhook } = await register("drops");
    await watch("other", "pods");
    const receiver = await webhook("hook", { watches: ["main", "other"], retrySeconds: [] });
    const hook = item(shared.worker, "/v1/clusters/drops/webhooks/hook");
    receiver.answer = () => 400;
    await create({ name: "dead" });
    await hook.reaches({ deadLetters: 1 });
    await hook.patch({ paused: true });
    await create({ name: "waiting" });
    await hook.reaches({ pending: 1 });
    const page = await signIn("drops/watches");
    const dialog = page.getByRole("dialog");
    const asks = async (name: string, loss: string) => {
      await button(page, name).click();
      await shown(dialog).toContain(`This drops ${loss}, for good.`);
      await button(dialog, "Cancel").click();
    };
    const both = "1 pending event and 1 dead letter";
    await asks("Delete watch main", "1 dead letter");
    await link(page, /^Webhooks/).click();
    await asks("Resync webhook hook", "1 dead letter");
    await asks("Delete webhook hook", both);

    await button(page, "Edit webhook hook").click();
    await dialog.getByRole("checkbox", { name: "main" }).uncheck();
    await button(dialog, "Save").click();
    await shown(dialog).toContain(`This drops ${both}`);
    expect(await hook.get()).toMatchObject({ watches: ["main", "other"], status: { pending: 1, deadLetters: 1 } });
    await button(dialog, "Save anyway").click();
    await hook.reaches({ pending: 0, deadLetters: 0 });
  });
});
