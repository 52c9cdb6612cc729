// The rest of the chat, and what a shop can set on the script tag.
import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { before, describe, it } from "node:test";
import {
  assertAccessible,
  assertFitsWidth,
  assertInert,
  button,
  eventually,
  MARKUP,
  PHONE,
} from "./support/browser";
import { importCsv, MARKUP_CSV } from "./support/catalog";
import { PLACES, useShop } from "./support/chat";
import { call, recommend, searchFor } from "./support/model";
import { CUSTOMER_SECRET } from "./support/server";

const shop = useShop();

function customerToken(sub: string): string {
  const encode = (part: object) => Buffer.from(JSON.stringify(part)).toString("base64url");
  const signed = `${encode({ alg: "HS256", typ: "JWT" })}.${encode({ sub, exp: Math.floor(Date.now() / 1000) + 600 })}`;
  return `${signed}.${createHmac("sha256", CUSTOMER_SECRET).update(signed).digest("base64url")}`;
}

describe("the chat", () => {
  it("starts from a suggestion, and reopens and deletes past threads", async (test) => {
    const chat = await shop.open(test, "page");
    const suggestion = chat.page.locator(".welcome button").first();
    const text = await suggestion.innerText();
    shop.server.model.script({ tasks: ["chat"] }, call("chat_fallback", { message: "Gladly." }));
    await suggestion.click();
    await chat.finished(text);

    await chat.menu("New chat");
    await chat.search("mug");
    await chat.menu(text);
    await chat.finished("Gladly.");
    await button(chat.page, `Delete: ${text}`).focus();
    await chat.page.keyboard.press("Enter");
    await chat.page.locator(".welcome").waitFor();
    await eventually(async () =>
      assert.deepEqual(await chat.page.locator(".threads li").allInnerTexts(), ["mug"]),
    );
  });

  it("shows a guide once, as Markdown", async (test) => {
    const chat = await shop.open(test, "page", PHONE);
    const body =
      "## Weight\n\n- **Light** is better\n- Pack small\n\n| Use | Seasons |\n|---|---|\n| Summer | Two |";
    shop.server.model.script(
      { tasks: ["category_intel"] },
      call("present_guide", { title: "Choosing a tent", body }),
    );
    await chat.ask("how do I choose a tent?");
    const guide = chat.lastTurn.locator(".guide");
    assert.deepEqual(await guide.getByRole("heading").allInnerTexts(), ["Choosing a tent", "Weight"]);
    assert.equal(await chat.lastTurn.locator("li strong", { hasText: "Light" }).count(), 1);
    assert.deepEqual(await guide.getByRole("cell").allInnerTexts(), ["Summer", "Two"]);
    await assertAccessible(chat.page);
    await assertFitsWidth(chat.page);
  });

  it("shows other offers and the lines of a landed price", async (test) => {
    const chat = await shop.visit(test, { "ship-to": "US", currency: "USD" });
    await button(chat.page, "Open chat").click();
    const plan = { ...searchFor("Tessivo Slate keyboard"), tasks: ["recommend", "landed_cost"] };
    shop.server.model.script(plan, recommend("Sold in several shops."));
    await chat.ask("Tessivo Slate keyboard, delivered");
    const card = chat.cards.filter({ hasText: "Slate" }).first();
    await card.getByText(/other offer/).click();
    assert.match(await card.locator(".offers .amount").first().innerText(), /\d\.\d\d/);
    await card.locator(".landed summary").click();
    assert.match(await card.locator(".landed").innerText(), /Goods.*Shipping.*Estimate for United States/s);
    await button(chat.page, "Menu").click();
    await button(chat.page, "中文").click();
    assert.match((await card.locator(".landed").textContent()) ?? "", /商品.*店铺售价.*运费.*寄往美国/s);
  });

  it("sends a photo to the model", async (test) => {
    const chat = await shop.open(test, "widget");
    const picker = chat.page.locator("input[type=file]");
    await picker.setInputFiles({
      name: "notes.png",
      mimeType: "image/png",
      buffer: Buffer.from("not a picture"),
    });
    await chat.page.getByText("could not be read").waitFor();
    await picker.setInputFiles({
      name: "tent.png",
      mimeType: "image/png",
      buffer: await chat.page.screenshot(),
    });
    await chat.page.getByAltText("Your photo").waitFor();
    shop.server.model.script(searchFor("tent"), recommend("These look alike."));
    await button(chat.page, "Send").click();
    await chat.finished("These look alike.");
    assert.match(JSON.stringify(shop.server.model.requests[0]), /data:image\/jpeg;base64,/);
  });

  it("lists, forgets and erases what it remembers", async (test) => {
    const chat = await shop.open(test, "page");
    const remember = [{ text: "Avoids leather", evidence: "I never buy leather" }];
    shop.server.model.script({ tasks: ["chat"], remember }, call("chat_fallback", { message: "Noted." }));
    await chat.ask("Remember that I never buy leather");
    await chat.lastTurn.getByText("Remembered: Avoids leather").waitFor();

    await chat.menu("Preferences");
    await button(chat.page, "Delete: Avoids leather").click();
    await chat.page.getByText("Nothing remembered yet").waitFor();
    await button(chat.page, "Erase my data").click();
    await chat.page.getByText("for good?").waitFor();
    await button(chat.page, "Erase my data").click();
    await chat.page.getByText("Your chats will appear here.").waitFor();
  });

  it("says when an answer is degraded", async (test) => {
    const chat = await shop.open(test, "page");
    shop.server.model.script(searchFor("kettle"));
    await chat.ask("kettle");
    assert((await chat.cards.count()) > 0);
    assert.match(await chat.lastTurn.locator(".caveat").innerText(), /Basic answer/);
  });

  it("speaks the browser's language, and writes money its way", async (test) => {
    const chinese = await shop.open(test, "page", { ...PHONE, locale: "zh-CN", colorScheme: "dark" });
    shop.server.model.script(searchFor("键盘", { shops: ["qinghe"] }), recommend("这几款都很安静。"));
    await chinese.ask("qinghe 的键盘");
    assert.match(await chinese.cards.first().innerText(), /(?<!CN)¥[\d,]+\.\d\d.*下单/s);
    await assertAccessible(chinese.page);
    await assertFitsWidth(chinese.page);
    await button(chinese.page, "菜单").click();
    await button(chinese.page, "English").click();
    await chinese.page.reload();
    assert.match(await chinese.cards.first().innerText(), /CN¥[\d,]+\.\d\d.*Order/s);

    const german = await shop.open(test, "page", { locale: "de-DE" });
    shop.server.model.script(searchFor("kettle", { shops: ["lindenhof"] }), recommend("Three kettles."));
    await german.ask("a kettle from lindenhof");
    assert.match(await german.cards.first().locator(".price strong").innerText(), /^\d+,\d\d\s€$/);
  });
});

describe("the widget", () => {
  it("takes its look from the tag and none from the page", async (test) => {
    const attributes = { name: "Corner Shop", color: "gold", greeting: "欢迎光临", language: "zh" };
    const { page } = await shop.visit(test, attributes, PHONE);
    await button(page, "打开对话").click();
    const greeting = page.getByRole("dialog", { name: "Corner Shop" }).getByText("欢迎光临");
    const text = await greeting.evaluate((element) => {
      const { fontStyle, textTransform } = getComputedStyle(element);
      return [fontStyle, textTransform];
    });
    assert.deepEqual(text, ["normal", "none"]);
    const mark = await page.locator(".header .mark").evaluate((element) => {
      const { backgroundColor, color, fontSize } = getComputedStyle(element);
      return [backgroundColor, color, fontSize];
    });
    assert.deepEqual(mark, ["rgb(255, 215, 0)", "rgb(0, 0, 0)", "15px"]);
    assert.deepEqual(await page.getByRole("dialog").boundingBox(), { x: 0, y: 0, ...PHONE.viewport });
    assert.match(await page.locator(".welcome button").first().innerText(), /\p{Script=Han}/u);
    await assertAccessible(page);
  });

  it("opens, sends and closes from the keyboard", async (test) => {
    const chat = await shop.visit(test, {});
    const { keyboard } = chat.page;
    await button(chat.page, "Open chat").waitFor();
    await keyboard.press("Tab");
    await keyboard.press("Enter");
    await chat.page.locator("textarea:focus").waitFor();
    shop.server.model.script(searchFor("mug"), recommend("Three mugs."));
    await keyboard.type("mug\n");
    await chat.finished("Three mugs.");
    await keyboard.press("Escape");
    await chat.page.locator(".launcher:focus").waitFor();
  });

  it("fills an element of the page", async (test) => {
    const { page } = await shop.visit(test, { target: "#slot" });
    assert.deepEqual(await page.locator(".panel").boundingBox(), await page.locator("#slot").boundingBox());
  });

  it("keeps each signed-in customer's threads apart", async (test) => {
    const token = customerToken("ada");
    const chat = await shop.visit(test, { token });
    await button(chat.page, "Open chat").click();
    await chat.search("mug");
    assert.equal((await shop.server.api("GET", "/v1/threads", token)).threads.length, 1);

    await chat.page
      .locator("script")
      .evaluate((tag, next) => (tag.dataset.token = next), customerToken("bo"));
    await chat.page.locator(".welcome").waitFor();
    await button(chat.page, "Menu").click();
    await chat.page.getByText("Your chats will appear here.").waitFor();
  });
});

describe("markup in the catalog, the answer and the message", () => {
  before(() => importCsv(shop.server, "markup", MARKUP_CSV));

  for (const place of PLACES) {
    it(`stays text in the ${place}`, async (test) => {
      const chat = await shop.open(test, place);
      const answer = `Look. ${MARKUP} [here](javascript:alert(7)) ![there](javascript:alert(8))`;
      shop.server.model.script(searchFor("zither"), recommend(answer, { reason: MARKUP }));
      await chat.ask(`zither ${MARKUP}`);
      assert.equal(await chat.cards.count(), 2);

      const refs = await chat.shownRefs();
      shop.server.model.script(
        { tasks: ["evaluate"] },
        call("present_comparison", { refs, verdict: answer }),
      );
      await chat.ask("compare them");
      assert.equal(await chat.page.locator(".said").first().innerText(), `zither ${MARKUP}`);
      await assertInert(chat.page.locator(".panel"));
    });

    // The server cleans such text, so the page's own defence shows only if it is put back afterwards.
    it(`stays text in the ${place} even if the server passed it`, async (test) => {
      const chat = await shop.open(test, place);
      await chat.search("zither");
      await chat.page.route("**/v1/threads/*", async (route) => {
        const response = await route.fetch();
        const thread = await response.json();
        const result = thread.tasks[0].events.at(-1);
        result.text = `${MARKUP}\n\n[bad](javascript:alert(7)) [good](https://shop.example/a) ![x](https://shop.example/b)`;
        const script = "javascript:alert(8)";
        Object.assign(result.items[0], { title: MARKUP, reason: MARKUP, url: script, image_url: script });
        await route.fulfill({ response, json: thread });
      });
      await chat.page.reload();
      const answer = chat.lastTurn.locator(".answer");
      assert.equal(await answer.innerText(), `${MARKUP}\n\nbad good x`);
      assert.deepEqual(await answer.locator("a, img").allInnerTexts(), ["good"]);
      assert.equal(await chat.cards.first().locator(".title").innerText(), MARKUP);
      await assertInert(chat.page.locator(".panel"));
    });
  }
});
