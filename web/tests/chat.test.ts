// What a shopper does, on the server's own page and in a widget on another origin.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import type { Locator } from "playwright-core";
import type { Variant } from "../src/shared/catalog";
import type { TaskEvent } from "../src/shared/events";
import { assertAccessible, assertFitsWidth, assertInView, button, eventually } from "./support/browser";
import { ADDRESS } from "./support/catalog";
import { PLACES, useShop, type Chat } from "./support/chat";
import { call, recommend, searchFor } from "./support/model";
import { ADMIN_KEY } from "./support/server";

const shop = useShop();

const FIRST_HALF = "Here are three tents.";
const SECOND_HALF = "The first is the lightest.";

/** Starts a search whose answer stops halfway, until the model is released. */
async function startSlowAnswer(chat: Chat): Promise<void> {
  const reply = recommend(`${FIRST_HALF} ${SECOND_HALF}`, { pauseBefore: "is the lightest" });
  shop.server.model.script(searchFor("tent"), reply);
  await chat.say("a tent");
  await chat.lastTurn.getByText(FIRST_HALF).waitFor();
}

async function assertWholeAnswerOnce(chat: Chat): Promise<void> {
  await chat.finished("a tent");
  assert.deepEqual(await chat.page.locator(".answer").allInnerTexts(), [`${FIRST_HALF} ${SECOND_HALF}`]);
  assert.equal(await chat.cards.count(), 3);
  assert.equal(shop.server.model.requests.length, 2, "the turn ran once");
}

async function fillAddress(card: Locator): Promise<void> {
  await card.getByLabel("Full name").fill(ADDRESS.name);
  await card.getByLabel("Address", { exact: true }).fill(ADDRESS.line1);
  await card.getByLabel("City", { exact: true }).fill(ADDRESS.city);
  await card.getByLabel("Postal code").fill(ADDRESS.postal_code);
  await card.getByLabel("Country").selectOption(ADDRESS.country);
  await button(card, "Use this address").click();
}

/** Presses Order on the first card of a search, and returns the confirmation. */
async function proposeOrder(chat: Chat, query: string): Promise<Locator> {
  await chat.search(query);
  const [ref] = await chat.shownRefs();
  shop.server.model.script(
    { tasks: ["place_order"] },
    call("create_order", { items: [{ ref, quantity: 1 }] }),
  );
  await button(chat.cards.first(), /^Order/).click();
  await chat.finished("Order the first one");
  return chat.lastTurn.locator(".confirmation");
}

for (const place of PLACES) {
  describe(`the chat as a ${place}`, () => {
    it("shows cards first, then streams the answer", async (test) => {
      const chat = await shop.open(test, place);
      await chat.page.getByRole("heading", { name: "Welcome in." }).waitFor();
      await assertAccessible(chat.page);

      await startSlowAnswer(chat);
      assert((await chat.cards.count()) >= 3, "cards are shown before the answer ends");
      shop.server.model.release();
      await assertWholeAnswerOnce(chat);

      const card = chat.cards.first();
      assert.match(await card.innerText(), /tent.*\d\.\d\d.*A good match/is);
      await eventually(async () =>
        assert(await card.locator(".photo").evaluate((img: HTMLImageElement) => img.naturalWidth)),
      );
      assert.match(await chat.lastTurn.locator(".usage").innerText(), /2,560 tokens/);
      assert.match(await chat.page.locator(".panel > [aria-live]").innerText(), /the lightest/);

      await chat.lastTurn.locator(".steps summary").click();
      assert.match(await chat.lastTurn.locator(".steps ol").innerText(), /Searching the catalog +\S/);
      await assertAccessible(chat.page);
    });

    it("follows up in the same thread, and compares", async (test) => {
      const chat = await shop.open(test, place, { colorScheme: "dark" });
      await chat.search("quiet keyboard");

      const plan = searchFor("quiet keyboard", { max_price: 50, currency: "USD", shops: ["northwind"] });
      shop.server.model.script(plan, recommend("These cost less."));
      await chat.ask("only northwind, under $50");
      assert.match(JSON.stringify(shop.server.model.requests[0]?.messages), /quiet keyboard/);
      const prices = await chat.cards.locator(".price strong").allInnerTexts();
      assert(
        prices.length >= 2 && prices.every((price) => Number(price.replace("$", "")) <= 50),
        String(prices),
      );

      const titles = await chat.cards.locator(".title").allInnerTexts();
      const refs = (await chat.shownRefs()).slice(0, 2);
      shop.server.model.script(
        { tasks: ["evaluate"] },
        call("present_comparison", { refs, verdict: "Take the first." }),
      );
      await button(chat.page, "Compare the first two").click();
      await chat.finished("Compare the first two");
      const table = chat.lastTurn.getByRole("table");
      assert.deepEqual(await table.locator("thead .title").allInnerTexts(), titles.slice(0, 2));
      assert.deepEqual(await table.locator(".price strong").allInnerTexts(), prices.slice(0, 2));
      assert.equal(await button(table, /^Order/).count(), 2);
      assert((await table.locator("tr.differs").count()) > 0);
      assert.equal(await chat.lastTurn.locator(".answer").innerText(), "Take the first.");
      await eventually(() => assertInView(table.locator("thead .title").first()));
      await assertAccessible(chat.page);
      await assertFitsWidth(chat.page);
    });

    it("answers a waiting question, also after a reload, and a closing one", async (test) => {
      const chat = await shop.open(test, place);
      shop.server.model.script(
        { tasks: ["chat"] },
        call("ask_user", {
          question: "Who is it for?",
          options: ["A child", "An adult"],
          closes_turn: false,
        }),
        call("ask_user", {
          question: "Indoors or out?",
          options: ["Indoors", "Outdoors"],
          closes_turn: true,
        }),
      );
      await chat.say("I need a gift");
      await button(chat.page, "An adult").waitFor();
      await chat.page.reload();
      await button(chat.page, "An adult").click();
      await chat.finished("I need a gift");
      assert.match(JSON.stringify(shop.server.model.requests.at(-1)?.messages.slice(-2)), /"tool".*An adult/);
      assert.deepEqual(await chat.page.locator(".said").allInnerTexts(), ["I need a gift", "An adult"]);
      assert.equal(await chat.lastTurn.getByText("Indoors or out?").count(), 1);

      shop.server.model.script(searchFor("tent"), recommend("Try a tent."));
      await button(chat.page, "Outdoors").click();
      await chat.finished("Try a tent.");
      assert.equal(await chat.page.locator(".turn").count(), 2);
    });

    it("orders with a variant and an address, then cancels", async (test) => {
      const chat = await shop.open(test, place);
      const card = await proposeOrder(chat, "running shoes");
      assert(await button(card, "Place order").isDisabled());
      await eventually(() => assertInView(card.getByRole("heading")));
      await assertAccessible(chat.page);
      await assertFitsWidth(chat.page);

      const choice = card.locator(".variant option:enabled").last();
      const [variant = ""] = (await choice.innerText()).split(" · ");
      await card.locator(".variant select").selectOption(await choice.getAttribute("value"));
      await card.locator(".line").getByText(variant).waitFor();
      await fillAddress(card);
      await button(card, "Place order").click();
      const orderId = await card.locator(".order-id").innerText();

      await chat.page.reload();
      await card.getByRole("heading", { name: "Order placed" }).waitFor();
      await chat.menu("Orders");
      const order = chat.page.locator(".order");
      assert((await order.innerText()).includes(variant));
      await assertAccessible(chat.page);

      shop.server.model.script({ tasks: ["cancel_order"] }, call("cancel_order", { order_id: orderId }));
      await button(order, "Cancel order").click();
      await chat.finished(`Cancel order ${orderId}`);
      await button(card, "Cancel order").click();
      await card.getByRole("heading", { name: "Order cancelled" }).waitFor();
      await chat.menu("Orders");
      assert.equal(await order.locator(".badge").innerText(), "Cancelled");
    });

    it("asks again when the price has changed", async (test) => {
      const chat = await shop.open(test, place);
      const card = await proposeOrder(chat, "yoga mat");
      const [line] = (await chat.lastTask()).events.find(
        (event: TaskEvent) => event.type === "confirmation",
      ).lines;
      const variant = line.variant ?? line.choices.find((choice: Variant) => choice.in_stock !== false).id;
      if (!line.variant) await card.locator(".variant select").selectOption(variant);
      await fillAddress(card);
      await card.getByText("Deliver to").waitFor();

      const { variants } = await shop.server.api("GET", `/v1/products/${line.product_id}`);
      const { price } = variants.find(({ id }: Variant) => id === variant);
      price.amount_minor += 500;
      await shop.server.api("PATCH", `/v1/admin/products/${line.product_id}`, ADMIN_KEY, { variant, price });
      const quoted = await card.locator(".total").innerText();
      await button(card, "Place order").click();
      await card.getByText("The price has changed").waitFor();
      assert.notEqual(await card.locator(".total").innerText(), quoted);
      await button(card, "Place order").click();
      await card.getByRole("heading", { name: "Order placed" }).waitFor();
    });

    it("orders nothing when the shopper declines", async (test) => {
      const chat = await shop.open(test, place);
      const card = await proposeOrder(chat, "kettle");
      await button(card, "Not now").click();
      await card.getByRole("heading", { name: "Not ordered" }).waitFor();
      await chat.menu("Orders");
      await chat.page.getByText("No orders yet.").waitFor();
    });

    it("stops a turn, and takes the next", async (test) => {
      const chat = await shop.open(test, place);
      await startSlowAnswer(chat);
      await button(chat.page, "Stop").click();
      await chat.finished("a tent");
      assert.equal(await chat.lastTurn.locator(".caveat").innerText(), "Stopped");
      await chat.search("mug");
      assert.match(await chat.cards.first().innerText(), /mug/i);
    });

    it("loses nothing to a reload mid-turn", async (test) => {
      const chat = await shop.open(test, place);
      await startSlowAnswer(chat);
      await chat.page.locator("textarea").fill("half a thought");
      await chat.page.reload();
      await chat.lastTurn.getByText(FIRST_HALF).waitFor();
      assert.equal(await chat.page.locator("textarea").inputValue(), "half a thought");
      shop.server.model.release();
      await assertWholeAnswerOnce(chat);
    });

    it("resumes by itself after a dropped socket", async (test) => {
      const chat = await shop.open(test, place);
      await startSlowAnswer(chat);
      shop.relay.cut();
      await chat.page.getByText("Reconnecting").waitFor();
      shop.server.model.release();
      shop.relay.restore();
      await assertWholeAnswerOnce(chat);
      assert.equal(await chat.page.getByText("Reconnecting").count(), 0);
    });

    it("delivers a message written while offline, across a reload", async (test) => {
      const chat = await shop.open(test, place);
      shop.server.model.script(searchFor("tent"), recommend(`${FIRST_HALF} ${SECOND_HALF}`));
      shop.relay.cut();
      await chat.say("a tent");
      await chat.page.getByRole("alert").getByText("cannot be reached").waitFor();
      shop.relay.restore();
      await chat.page.reload();
      await assertWholeAnswerOnce(chat);
    });
  });
}
