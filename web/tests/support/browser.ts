import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import axe from "axe-core";
import { chromium, type Browser, type BrowserContextOptions, type Locator, type Page } from "playwright-core";

const PATIENCE_MS = 15_000;

export const PHONE = { viewport: { width: 375, height: 720 }, hasTouch: true };

export function launchBrowser(): Promise<Browser> {
  const executablePath = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => ["chromium", "chromium-browser"].map((name) => join(folder, name)))
    .find(existsSync);
  assert(executablePath, "chromium is not on PATH");
  return chromium.launch({ executablePath });
}

/** A page in a fresh profile. An uncaught error, a dialog or a breach of the security policy fails the test. */
export async function newPage(
  test: TestContext,
  browser: Browser,
  options: BrowserContextOptions = {},
): Promise<Page> {
  const context = await browser.newContext({ locale: "en-US", reducedMotion: "reduce", ...options });
  context.setDefaultTimeout(PATIENCE_MS);
  const page = await context.newPage();
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on(
    "console",
    (message) => /Content.Security.Policy|Trusted/i.test(message.text()) && faults.push(message.text()),
  );
  page.on("dialog", (dialog) => {
    faults.push(`a script opened a dialog: ${dialog.message()}`);
    void dialog.dismiss();
  });
  test.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  return page;
}

/** Repeats a check until it passes, and fails with its last error. */
export async function eventually<T>(check: () => Promise<T>): Promise<T> {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(50)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

export const button = (within: Page | Locator, name: string | RegExp): Locator =>
  within.getByRole("button", { name, exact: true });

export async function assertAccessible(page: Page): Promise<void> {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate<axe.AxeResults>("axe.run({ resultTypes: ['violations'] })");
  const serious = violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`));
  assert.deepEqual(serious, []);
}

export async function assertFitsWidth(page: Page): Promise<void> {
  for (const area of await page.locator("html, .panel, .scroller").all()) {
    assert.equal(await area.evaluate((element) => element.scrollWidth - element.clientWidth), 0);
  }
}

export async function assertInView(locator: Locator): Promise<void> {
  const inView = await locator.evaluate((element) => {
    const { top, bottom } = element.getBoundingClientRect();
    const frame = element.closest(".scroller")?.getBoundingClientRect();
    return frame && top >= frame.top && bottom <= frame.bottom;
  });
  assert(inView, `${locator} is scrolled out of view`);
}

export const MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)>";

/** Nothing inside came from markup in the data, and every link and picture has a web address. */
export async function assertInert(area: Locator): Promise<void> {
  assert.equal(await area.locator("script, iframe, [onerror], img[src=x]").count(), 0);
  const addresses = await area
    .locator("[href], [src]")
    .evaluateAll((elements) =>
      elements.map((element) => element.getAttribute("href") ?? element.getAttribute("src")),
    );
  assert.deepEqual(
    addresses.filter((address) => !/^(https?:\/\/|#)/.test(address ?? "")),
    [],
  );
}
