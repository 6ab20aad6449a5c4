import { expect, it } from "vitest";
import { button, link, shown } from "./browser.ts";
import { describeDashboard, register, shared, signIn } from "./stage.ts";

const difference = (page) => page.getByRole("region", { name: "Difference" });

describeDashboard("the past in the dashboard", () => {
  it("draws what a watch and a set both recorded once, and the set's Events only if they are chosen", async () => {
    const { create, watch, untilHolds } = await register("both");
    await watch("all", "*", { include: ["events"] });
    const event = { metadata: { name: "noted" }, involvedObject: { namespace: "both" } };
    await shared.cluster.request("POST", "/api/v1/namespaces/both/events", event);
    await create({ name: "settings" });
    await untilHolds(1);
    const page = await signIn("both/timeline?namespace=both");
    await shown(page.locator(".timeline li > p")).toBe("ConfigMap settings");
    await expect.poll(() => page.locator(".timeline li .mark").count()).toBe(1);
    await page.goto(`${page.url()}&watch=all.events`);
    await shown(page.locator(".timeline li > p")).toBe("Event noted");
  });

  it("draws each object under its owner, coloured by status, and opens the change that is clicked", async () => {
    const { create, patch, watch, kubectl } = await register("lanes", "pods");
    await watch("apps", "*.apps");
    await watch("bare", "pods", { metadataOnly: true });
    await watch("idle", "pods", { fieldSelector: "status.phase!=Running" });
    await kubectl("create", "deployment", "web", "--image=web");
    const uid = await kubectl("get", "deployment", "web", "-o", "jsonpath={.metadata.uid}");
    const ownerReferences = [{ apiVersion: "apps/v1", kind: "Deployment", name: "web", uid }];
    const spec = { containers: [{ name: "a", image: "a" }] };
    await create({ name: "alone" }, { spec });
    await create({ name: "web-0", ownerReferences }, { spec });
    await patch("web-0/status", { status: { phase: "Running" } });
    const page = await signIn("lanes/timeline");
    const family = page.getByRole("list", { name: "Deployment web" });
    const bars = family.getByRole("listitem", { name: "Pod web-0" }).locator(".bar");
    const tones = () =>
      bars.evaluateAll((all) => all.map((bar) => `${bar.textContent} ${bar.style.getPropertyValue("--tone")}`));
    await expect.poll(tones).toEqual(["Pending var(--warn)", "Running var(--good)"]);
    expect(page.url()).toContain("namespace=lanes");

    await patch("web-0/status", { status: { phase: "Failed" } });
    await kubectl("delete", "pod", "alone");
    await expect.poll(tones).toEqual(["Pending var(--warn)", "Running var(--good)", "Failed var(--bad)"]);
    await page.getByRole("listitem", { name: "Pod alone" }).locator(".mark.deleted").waitFor();
    await bars.last().click();
    await shown(difference(page)).toContain("status.phase Running Failed");
    await button(page, "Close").click();
    await family.getByRole("listitem", { name: "Deployment web" }).locator(".mark").click();
    await shown(page.getByRole("dialog")).toMatch(/^Deployment lanes\/web .*added at/);
    await button(page, "Close").click();

    await create({ name: "alone" }, { spec });
    await expect.poll(() => link(page, "alone").count()).toBe(2);
    await link(page.getByRole("listitem").filter({ has: page.locator(".mark.deleted") }), "alone").click();
    await shown(difference(page)).toContain("deleted at");
    await page.goto(page.url().replace(/timeline.*/, "feed?search=alone"));
    await shown(page.getByRole("list", { name: "Events" })).toMatch(/watch: idle/);
  });

  it("draws a scoped token's alerts, and causes only, on a phone and by keyboard", async () => {
    const { api, create, patch, watch, kubectl } = await register("fires", "pods");
    const spec = { containers: [{ name: "a", image: "a" }] };
    const phase = (name, phase) => patch(`${name}/status`, { status: { phase } });
    const instances = async () => (await api("GET", "/instances")).body.items.filter(({ instance }) => instance);
    await create({ name: "web" }, { spec });
    await create({ name: "idle" }, { spec });
    await shared.cluster.request("POST", "/api/v1/namespaces", { metadata: { name: "others" } });
    await shared.cluster.request("POST", "/api/v1/namespaces/others/pods", { metadata: { name: "theirs" }, spec });
    await watch("both", "pods", { namespaces: ["fires", "others"] });
    await api("DELETE", "/watches/main");
    await api("PUT", "/silences/night", { alerts: ["quiet"], endsAt: new Date(Date.now() + 3_600_000).toISOString() });
    const when = 'object.metadata.name != "idle" && object.status.phase == "Pending"';
    for (const name of ["loud", "quiet"]) await api("PUT", `/alerts/${name}`, { watch: "both", when });
    await expect.poll(instances).toHaveLength(4);
    const { body } = await shared.worker.api("PUT", "/v1/tokens/fires", { namespaces: ["fires"] });
    const page = await signIn("fires/timeline?minutes=5", { token: body.token, viewport: { width: 375, height: 800 } });
    const rows = page.locator(".timeline li > p");
    await shown(rows).toMatch(/^Pod web (Alert (loud|quiet) ){2}Pod idle$/);
    await shown(page.locator(".held")).toBe("silenced by night");

    await kubectl("set", "image", "pod/web", "a=a:2");
    await phase("web", "Running");
    await phase("idle", "Running");
    await link(page, /^quiet: silenced by night, from .*, resolved at/).waitFor();
    await page.getByLabel("Causes only").press("Space");
    await shown(rows).not.toContain("idle");
    expect(page.url()).toContain("causes=true");
    expect(await link(page, "Compare the start with the end").getAttribute("href")).toMatch(
      /compare\?from=.+Z&to=.+Z$/,
    );
    expect(await link(page, /^loud: firing/).getAttribute("href")).toMatch(/^#\/fires\/now\?alert=loud&instance=\w+$/);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(375);
    await page.locator(".mark").press("Enter");
    await shown(difference(page)).toContain("image a a:2");
    await button(page, "Close").click();
    await link(page, /^Pending, /).click();
    await shown(page.getByRole("dialog")).toMatch(/as it was at.*"phase": "Pending"/);
  });

  it("compares any two versions, and shows each change and only those", async () => {
    const { create, patch, watch } = await register("versions");
    const file = (first, last) => `${first}\n${"the same\n".repeat(60)}${last}`;
    await create(
      { name: "app", finalizers: ["a.io/a", "a.io/b", "a.io/c"] },
      { data: { file: file("a", "y"), word: "x" } },
    );
    await watch("later", "configmaps");
    await patch("app", { data: { file: file("b", "z") } });
    await patch("app", { metadata: { finalizers: ["a.io/b", "a.io/c"] } });
    await patch("app", { data: { word: "x\n" } });
    const page = await signIn("versions/objects?watch=later");
    const changes = difference(page).locator(".diff");
    const rows = page.getByRole("table", { name: "Versions" }).locator("tbody tr");
    await link(page, "app").click();
    await link(page, "History").click();
    await shown(changes).toBe('data.word "x" "x\\n"');
    await rows.nth(2).getByRole("link").first().click();
    await shown(changes).toBe("data.file line 1 a b data.file line 62 y z");
    await link(rows.nth(1), "Compare").click();
    await shown(changes).toBe("metadata.finalizers[0] a.io/a");
    await rows.first().getByRole("link").first().click();
    await link(page, /earliest known version/).click();
    await expect.poll(() => changes.locator("dt").count()).toBe(4);
  });

  it("shows objects as they were, and says where history begins", async () => {
    const { api, create, patch, kubectl, untilHolds } = await register("then");
    await create({ name: "old" }, { data: { mode: "then" } });
    await untilHolds(1);
    const moment = Math.ceil(Date.parse((await api("GET", "/events")).body.items[0].time) / 1000) * 1000;
    await expect.poll(Date.now).toBeGreaterThan(moment + 1100);
    await patch("old", { data: { mode: "later" } });
    await kubectl("delete", "configmap", "old");
    await create({ name: "new" });
    const page = await signIn("then/objects", { timezoneId: "Etc/GMT-2" });
    const names = page.getByRole("table").getByRole("link");
    const showAt = async (time) => {
      await page
        .getByLabel("As it was at")
        .fill(new Date(time + 7_200_000).toISOString().slice(0, 19).replace(/:00$/, ""));
      await button(page, "Search").click();
    };
    await shown(names).toBe("new");
    await showAt(moment);
    await link(page, "old").click();
    await shown(page.getByRole("dialog")).toMatch(/as it was at.*"mode": "then"/);
    await link(page, "History").click();
    await shown(difference(page)).toContain("added at");
    await button(page, "Close").click();
    await showAt(moment - 3_600_000);
    await shown(page.getByRole("main")).toContain("does not reach back that far");
    await link(page, /^[\d:]{8}$/).click();
    const oldest = page.url();
    await button(page, "Search").click();
    await shown(page.getByRole("main")).toContain("This is the past");
    expect(page.url()).toBe(oldest);
    await link(page, "Back to now").click();
    await shown(names).toBe("new");

    const endAt = (time, rest = "") =>
      page.goto(page.url().replace(/#.*/, `#/then/timeline?until=${new Date(time).toISOString()}${rest}`));
    await endAt(moment);
    await link(page, "old").click();
    await shown(page.getByRole("dialog")).toContain('"mode": "then"');
    await shown(page.locator(".timeline li > p")).toBe("ConfigMap old");
    await endAt(moment - 3_600_000);
    await shown(page.getByRole("main")).toContain("History begins at");
    await endAt(moment + 3_600_000, "&search=then/ne");
    await shown(page.locator(".timeline li > p")).toBe("ConfigMap new");
    await create({ name: "next" });
    await shown(page.locator(".timeline li > p")).toBe("ConfigMap new ConfigMap next");
  });
});
