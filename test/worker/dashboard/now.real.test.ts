import { expect, it } from "vitest";
import { parse } from "yaml";
import { now } from "../../support/handles.ts";
import { button, link, shown } from "./browser.ts";
import { describeDashboard, register, shared, signIn } from "./stage.ts";

const PHONE = { viewport: { width: 375, height: 740 } };
const LONG = `api-${"x".repeat(200)}`;

/** A pod that reads a ConfigMap, with an alert that fires when the pod fails. */
async function stage(name: string) {
  const stage = await register(name);
  await stage.watch("pods", "pods");
  await stage.api("PUT", "/alerts/down", { watch: "pods", when: 'object.status.phase == "Failed"' });
  await stage.create({ name: "config" }, { data: { host: "db" } });
  const pods = `/api/v1/namespaces/${name}/pods`;
  const envFrom = [{ configMapRef: { name: "config" } }, { secretRef: { name: "db" } }];
  const addPod = (pod: string) =>
    shared.cluster.request("POST", pods, {
      metadata: { name: pod },
      spec: { containers: [{ name: "app", image: "app:1", envFrom }] },
    });
  await addPod("api");
  return {
    ...stage,
    addPod,
    setPhase: (phase: string, pod = "api") =>
      shared.cluster.request("PATCH", `${pods}/${pod}/status`, { status: { phase } }),
    edit: (host: string) => stage.kubectl("patch", "cm", "config", "-p", JSON.stringify({ data: { host } })),
    instances: async () => (await stage.api("GET", "/instances")).body.items,
  };
}

const fitsPhone = async (page) =>
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBeLessThanOrEqual(375);

describeDashboard("what is wrong now", () => {
  it("opens on the latest changes, then on what fires and why, and silences it by keyboard", async () => {
    const { edit, setPhase, instances } = await stage("shop");
    const page = await signIn("shop");
    const main = page.getByRole("main");
    await edit("broken");
    await shown(main).toMatch(
      /Nothing is firing.*Latest changes.*shop\/config.*by kubectl-patch.*data\.host db broken/,
    );

    await setPhase("Failed");
    const card = page.getByRole("article");
    await shown(card).toMatch(
      /^Firing down Pod shop\/api.*No webhook took it.*Changed before it [\d:]+ ConfigMap shop\/config which it reads variables from, by kubectl-patch data\.host db broken.*not ruled out: .*Secret shop\/db/,
    );
    await shown(main).not.toContain("Latest changes");
    await card.getByText("How to undo it").press("Enter");
    await shown(card.locator("pre")).toMatch(
      /^watchpost manifests main shop\/config -c shop --at \d+ \| kubectl --context shop apply/,
    );
    await link(card, "ConfigMap shop/config").first().press("Enter");
    await shown(page.getByRole("region", { name: "Difference" })).toMatch(/by kubectl-patch data\.host db broken/);
    await page.keyboard.press("Escape");

    await card.getByRole("button", { name: /^Silence/ }).press("Enter");
    await page.getByLabel("Reason").fill("known");
    await page.keyboard.press("Enter");
    await shown(main).toMatch(
      /What fires is held back 1 silenced Silenced down.*Silences.*known down when owner\.kind == "Pod".*1 instance/,
    );
    await page.getByRole("button", { name: /^End silence/ }).press("Enter");
    await button(page.getByRole("dialog"), "End").press("Enter");
    await shown(main).toMatch(/1 firing/);
    expect(await instances()).toMatchObject([{ state: "firing" }]);
  });

  it("lands on a message's alert on a phone, with a scoped token, also once it is over", async () => {
    const { api, edit, addPod, setPhase, instances, kubectl } = await stage("pay");
    await edit("broken");
    await addPod(LONG);
    for (const pod of ["api", LONG]) await setPhase("Failed", pod);
    await expect.poll(instances).toMatchObject([{ state: "firing" }, { state: "firing" }]);
    const { instance } = (await instances()).find(({ owner }) => owner.name === "api");
    const { token } = (await shared.worker.api("PUT", "/v1/tokens/pay", { namespaces: ["pay"] })).body;
    const page = await signIn(`pay/now?alert=down&instance=${instance}`, { token, ...PHONE });
    const first = page.getByRole("article").first();
    await shown(first).toMatch(/^Firing down Pod pay\/api .*data\.host db broken/);
    await shown(page.getByRole("article").last()).toMatch(/api-xxx.*Changed before it/);
    expect(await first.getByRole("button", { name: /^Silence/ }).isDisabled()).toBe(true);
    await fitsPhone(page);
    await shown(page.getByRole("main")).toMatch(/^pay Firing/);

    const wide = await signIn("pay/alerts");
    await link(wide.getByRole("table"), `pay/${LONG}`).first().waitFor();
    expect(await wide.evaluate("document.documentElement.scrollWidth - innerWidth")).toBeLessThanOrEqual(0);

    await kubectl("delete", "pod", "api");
    await shown(first).toMatch(/^Resolved down Pod pay\/api .* from [\d:]+ to .*data\.host db broken/);
    await api("PATCH", "", { server: "http://127.0.0.1:1", token: "none" });
    await shown(page.getByRole("main")).toContain("so this may be out of date");
  });

  it("says why, lists what is related, gives a past manifest, compares two moments and takes where", async () => {
    const { edit, create, kubectl, untilHolds } = await stage("lab");
    await untilHolds(1);
    const from = await now();
    await edit("one");
    await edit("two");
    const page = await signIn("lab/objects?watch=pods&namespace=lab&open=why&of=pods&subject=lab/api");
    const dialog = page.getByRole("dialog");
    await shown(dialog).toMatch(/ConfigMap lab\/config which it reads variables from.*data\.host one two/);
    await link(dialog, "Related").click();
    await link(dialog, "ConfigMap lab/config").click();
    await shown(dialog).toMatch(/^ConfigMap lab\/config.*Pod lab\/api/);

    await link(dialog, "History").click();
    const difference = dialog.getByRole("region", { name: "Difference" });
    await shown(difference).toContain("data.host one two");
    await edit("three");
    await shown(dialog.getByRole("table")).toContain("data.host: two → three");
    await shown(difference).toContain("data.host one two");
    await link(difference, "Manifest before this change").click();
    await shown(dialog).toContain("as it was before that change");
    expect(parse(await dialog.locator("pre").innerText())).toEqual({
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { name: "config", namespace: "lab" },
      data: { host: "one" },
    });
    await page.keyboard.press("Escape");

    await page.getByLabel("Where").fill('object.spec.containers[0].image == "app:1" &&');
    await page.keyboard.press("Enter");
    await shown(page.locator("small.invalid")).toMatch(/Line 1, column \d+: syntax error/);
    await page.getByLabel("Where").fill("object.spec.replicas > 1");
    await page.keyboard.press("Enter");
    await shown(page.getByRole("main")).toMatch(/The expression failed on 1 object.*no such key: replicas/);

    await create({ name: "new" });
    await untilHolds(2);
    await link(page, "Compare").click();
    expect(page.url()).toContain("compare?namespace=lab");
    await page.getByRole("link", { name: /^Compare from/ }).waitFor();
    await page.goto(`${page.url()}&from=${from}`);
    await shown(page.getByRole("list", { name: "Differences" })).toBe(
      "ConfigMap lab/config Updated data.host db three ConfigMap lab/new Added",
    );

    await kubectl("delete", "cm", "new");
    await untilHolds(1);
    await link(page, "ConfigMap lab/new").click();
    await shown(difference).toContain("deleted at");
    await link(dialog, "Compare").click();
    await shown(difference).toContain("It was then deleted");
  });
});
