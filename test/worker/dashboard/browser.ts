import { type Browser, type BrowserContextOptions, chromium, type Locator } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import { findProgram } from "../../../scripts/tools.js";

const executablePath = ["chromium", "chromium-browser", "google-chrome"].map((name) => findProgram(name)).find(Boolean);

/** Says why the browser tests cannot run, and fails where they are required. */
export function lacksChromium(): boolean {
  if (executablePath) return false;
  const problem = 'Chromium is not on PATH. Install it, as with "apt-get install chromium".';
  if (process.env.WATCHPOST_REQUIRE_CLUSTER === "1") throw new Error(problem);
  process.stderr.write(`The dashboard's browser tests are skipped: ${problem}\n`);
  return true;
}

export const launchChromium = () => chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });

/**
 * Opens a page for one test. The test fails if the page throws, breaks its content security policy, asks another
 * origin, or puts the token in a URL.
 */
export async function openPage(browser: Browser, url: string, token: string, options?: BrowserContextOptions) {
  const page = await browser.newPage(options);
  page.setDefaultTimeout(60_000);
  const faults: string[] = [];
  const checkAddress = (address: string) => {
    if (new URL(address).origin !== new URL(url).origin || address.includes(token)) faults.push(address);
  };
  page.on("request", (request) => checkAddress(request.url()));
  page.on("framenavigated", (frame) => checkAddress(frame.url()));
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => {
    if (message.type() === "error" && !message.text().startsWith("Failed to load")) faults.push(message.text());
  });
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  return page;
}

export const button = (scope: Pick<Locator, "getByRole">, name: string) =>
  scope.getByRole("button", { name, exact: true });

export const link = (scope: Pick<Locator, "getByRole">, name: string | RegExp) =>
  scope.getByRole("link", { name, exact: true });

/** Waits on what a locator shows, with white space collapsed. */
export const shown = (locator: Locator) =>
  expect.poll(async () => (await locator.allInnerTexts()).join(" ").replace(/\s+/g, " "));
