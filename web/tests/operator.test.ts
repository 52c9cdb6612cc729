// The operator's page and the API reference.
import assert from "node:assert/strict";
import { after, before, describe, it, type TestContext } from "node:test";
import type { Browser, BrowserContextOptions, Page } from "playwright-core";
import {
  assertAccessible,
  assertFitsWidth,
  assertInert,
  button,
  eventually,
  launchBrowser,
  MARKUP,
  newPage,
  PHONE,
} from "./support/browser";
import { ADDRESS, importCsv, MARKUP_CSV } from "./support/catalog";
import { call, recommend, searchFor } from "./support/model";
import { ADMIN_KEY, startServer, type Server } from "./support/server";

let server: Server;
let browser: Browser;
let shopper: string;

const turn = (text: string, thread_id?: string) =>
  server.api("POST", "/v1/tasks?wait=true", shopper, { text, thread_id });

async function placeOrder(): Promise<void> {
  server.model.script(searchFor("mug"), recommend("Three mugs."));
  const { thread_id, result } = await turn("a mug");
  const [card] = result.items;
  server.model.script(
    { tasks: ["place_order"] },
    call("create_order", { items: [{ ref: card.ref, quantity: 1 }] }),
  );
  await turn("order the first one", thread_id);

  const { tasks } = await server.api("GET", `/v1/threads/${thread_id}`, shopper);
  const { id } = tasks[1].events.find((event: { type: string }) => event.type === "confirmation");
  const variant = card.variants.find((candidate: { in_stock?: boolean }) => candidate.in_stock !== false);
  const changes = { address: { ...ADDRESS, name: MARKUP }, variants: { [card.id]: variant.id } };
  const { quote_hash } = await server.api("PATCH", `/v1/confirmations/${id}`, shopper, changes);
  await server.api("POST", `/v1/confirmations/${id}`, shopper, { approve: true, quote_hash });
}

before(async () => {
  server = await startServer();
  browser = await launchBrowser();
  shopper = await server.newGuest();
});
after(async () => {
  await browser?.close();
  await server?.stop();
});

async function signIn(test: TestContext, section: string, options?: BrowserContextOptions): Promise<Page> {
  const page = await newPage(test, browser, options);
  await page.goto(`${server.url}/admin`);
  await page.getByLabel("Admin key").fill(ADMIN_KEY);
  await button(page, "Sign in").click();
  await page.getByRole("link", { name: section }).click();
  return page;
}

const figure = (page: Page, name: string) => page.locator(`.figures dt:text-is("${name}") + dd`).innerText();
const chooseCsv = (page: Page, csv: string) =>
  page
    .locator("input[type=file]")
    .setInputFiles({ name: "feed.csv", mimeType: "text/csv", buffer: Buffer.from(csv) });

describe("the operator's page", () => {
  before(async () => {
    await importCsv(server, "markup", MARKUP_CSV);
    await placeOrder();
    server.model.script(searchFor("zither"), recommend(`Two zithers. ${MARKUP}`));
    await turn(`zither ${MARKUP}`);
    server.model.script(searchFor("theremin"), recommend("We have none."));
    await turn("a theremin");
  });

  it("lets in only the admin key, until sign-out", async (test) => {
    const page = await signIn(test, "Overview");
    await page.reload();
    await button(page, "Sign out").click();
    await page.reload();
    await page.getByLabel("Admin key").fill("not-the-admin-key");
    await button(page, "Sign in").click();
    assert.equal(await page.getByRole("alert").innerText(), "That is not the admin key.");
    await assertAccessible(page);
  });

  it("plots turns, stop reasons, latency and spend", async (test) => {
    const page = await signIn(test, "Overview", { ...PHONE, colorScheme: "dark" });
    assert.equal(await figure(page, "Turns"), "4");
    assert.equal(await page.locator("canvas").count(), 3);
    assert.match(await page.locator(".tally").innerText(), /Finished\s+4/);
    await page.getByText("Daily figures").click();
    await assertAccessible(page);
    await assertFitsWidth(page);
  });

  it("filters turns, and shows one as a timeline with its text inert", async (test) => {
    const page = await signIn(test, "Turns");
    const link = page.getByRole("link", { name: `zither ${MARKUP}` });
    await link.waitFor();
    await assertInert(page.locator("main"));
    await assertAccessible(page);
    await page.getByLabel("Outcome").selectOption("deadline");
    await page.getByText("No turns to show.").waitFor();
    await page.getByLabel("Outcome").selectOption("finished");

    await link.click();
    assert.equal(await figure(page, "Model calls"), "2");
    assert.equal(await page.locator(".timeline .model").count(), 2);
    assert.match((await page.locator(".timeline .tool").allInnerTexts()).join(), /item_search/);
    await assertInert(page.locator("main"));
    await assertAccessible(page);
  });

  it("lists what shoppers did not find", async (test) => {
    const page = await signIn(test, "Not found");
    assert.match(await page.getByRole("row", { name: "theremin" }).innerText(), /\s1$/);
  });

  it("lists orders and changes their status", async (test) => {
    const page = await signIn(test, "Orders");
    await page.getByLabel("Status of").selectOption("shipped");
    await assertInert(page.locator("main"));
    await assertAccessible(page);
    await button(page, "Save").click();
    await eventually(async () =>
      assert.equal((await server.api("GET", "/v1/orders", shopper)).orders[0].status, "shipped"),
    );
  });

  it("previews a file, takes corrections and imports it", async (test) => {
    const page = await signIn(test, "Catalog");
    await chooseCsv(
      page,
      "sku,title,wanted,brand,material,weight\nA1,Walnut metronome,24.50,Oops,Wood,1 kg\nA2,Brass metronome,31.00,Oops,Brass,2 kg\nA3,,5.00,,,\n",
    );
    await page.getByRole("alert").waitFor();
    assert(await button(page, "Import").isDisabled(), "no column is the price yet");
    assert.equal(await page.getByLabel("Read title as").inputValue(), "title");

    await page.getByLabel("Shop", { exact: true }).fill("music");
    await page.getByLabel("Currency").fill("GBP");
    await page.getByLabel("Currency").blur();
    await page.getByLabel("Read wanted as").selectOption("price");
    const row = page.getByLabel("Preview").getByRole("row", { name: "Walnut metronome" });
    await eventually(async () => assert.match(await row.innerText(), /Oops.*£24\.50/s));
    await page.getByLabel("Read brand as").selectOption("");
    await eventually(async () => assert.doesNotMatch(await row.innerText(), /Oops/));
    await page.getByLabel("Read weight as").selectOption("");
    await assertAccessible(page);

    await button(page, "Import").click();
    await page.getByRole("heading", { name: "Imported into music" }).waitFor();
    assert.equal(await figure(page, "Added"), "2");
    await page.getByText("1 skipped").waitFor();
    await page.getByLabel("Shops").getByRole("row", { name: "music Off 2" }).waitFor();
    const [found] = (await server.api("GET", "/v1/products?q=walnut+metronome")).items;
    assert.deepEqual([found.price, found.brand], [{ amount_minor: 2450, currency: "GBP" }, undefined]);
    assert.deepEqual(Object.values(found.attributes), ["Wood"]);
  });

  it("keeps markup in a previewed file inert", async (test) => {
    const page = await signIn(test, "Catalog");
    await chooseCsv(page, MARKUP_CSV);
    await page.getByLabel("Preview").waitFor();
    await assertInert(page.locator("main"));
  });
});

describe("the API reference", () => {
  it("shows every route and event type of the OpenAPI document", async (test) => {
    const page = await newPage(test, browser);
    await page.goto(`${server.url}/docs`);
    assert.match(await page.locator("#event-task_result").innerText(), /stop_reason.*seq|seq.*stop_reason/s);

    const spec = await server.api("GET", "/openapi.json");
    const paths = await page.locator("h3:has(.method) code").allInnerTexts();
    assert.deepEqual([...new Set(paths)].sort(), Object.keys(spec.paths).sort());
    assert.equal(await page.locator("[id^=event-]").count(), spec.components.schemas.Event.oneOf.length);
    const brokenLinks = await page
      .locator("a[href^='#']")
      .evaluateAll((links: HTMLAnchorElement[]) =>
        links.map((a) => a.hash).filter((hash) => !document.querySelector(hash)),
      );
    assert.deepEqual(brokenLinks, []);

    await page.getByLabel("Filter").fill("summary_");
    assert.deepEqual(await page.locator("nav a").allInnerTexts(), ["summary_delta", "summary_reset"]);
    await assertAccessible(page);
  });
});
