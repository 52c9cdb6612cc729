import { after, before, type TestContext } from "node:test";
import type { Browser, BrowserContextOptions, Locator, Page } from "playwright-core";
import { button, launchBrowser, newPage } from "./browser";
import { recommend, searchFor } from "./model";
import { Relay } from "./relay";
import { startServer, type Server } from "./server";
import { startStorefront } from "./storefront";

export const PLACES = ["page", "widget"] as const;

/** The chat, as a shopper uses it. */
export class Chat {
  readonly lastTurn: Locator;
  readonly cards: Locator;

  constructor(
    readonly page: Page,
    private server: Server,
  ) {
    this.lastTurn = page.locator(".turn").last();
    this.cards = this.lastTurn.locator(".card");
  }

  async say(text: string): Promise<void> {
    await this.page.locator("textarea").fill(text);
    await this.page.locator(".composer .primary:enabled").waitFor();
    await this.page.keyboard.press("Enter");
  }

  /** Waits for the turn that began with these words to end. */
  async finished(said: string): Promise<void> {
    await this.lastTurn.filter({ hasText: said }).locator(".usage").waitFor();
  }

  async ask(text: string): Promise<void> {
    await this.say(text);
    await this.finished(text);
  }

  async search(query: string): Promise<void> {
    this.server.model.script(searchFor(query), recommend("These should suit you."));
    await this.ask(query);
  }

  /** Presses an entry of the menu, which a narrow chat keeps behind a button. */
  async menu(name: string): Promise<void> {
    const menu = this.page.getByRole("navigation");
    if (await button(this.page, "Back to chat").isVisible()) await button(this.page, "Back to chat").click();
    if (!(await menu.isVisible())) await button(this.page, "Menu").click();
    await button(menu, name).click();
  }

  /** The last turn as the server holds it. */
  async lastTask() {
    const stored = await this.page.evaluate(() => Object.entries(localStorage));
    const value = (name: string) => JSON.parse(stored.find(([key]) => key.endsWith(name))?.[1] ?? "");
    const thread = await this.server.api("GET", `/v1/threads/${value(":thread")}`, value(":token"));
    return thread.tasks.at(-1);
  }

  /** The refs of the last answer's cards, for a script to name. */
  async shownRefs(): Promise<string[]> {
    return (await this.lastTask()).result.items.map((card: { ref: string }) => card.ref);
  }
}

/** Starts a server, a storefront and a browser for the tests of one file. */
export function useShop() {
  let browser: Browser;
  let storefront: string;
  const shop = {
    relay: new Relay(),
    server: undefined as unknown as Server,

    async visit(
      test: TestContext,
      attributes: Record<string, string>,
      options?: BrowserContextOptions,
    ): Promise<Chat> {
      const page = await newPage(test, browser, options);
      await page.goto(`${storefront}/?${new URLSearchParams(attributes)}`);
      return new Chat(page, shop.server);
    },

    async open(
      test: TestContext,
      place: (typeof PLACES)[number],
      options?: BrowserContextOptions,
    ): Promise<Chat> {
      shop.relay.restore();
      if (place === "widget") {
        const chat = await shop.visit(test, {}, options);
        await chat.page.locator(".launcher").click();
        return chat;
      }
      const page = await newPage(test, browser, options);
      await page.goto(shop.relay.url);
      await page.locator(".panel").waitFor();
      return new Chat(page, shop.server);
    },
  };

  before(async () => {
    await shop.relay.start();
    storefront = await startStorefront(shop.relay.url);
    shop.server = await startServer({
      ALLOWED_ORIGINS: `${storefront},${shop.relay.url}`,
      SITE__NAME: "Trail & Table",
      SITE__GREETING: "Welcome in.",
      SITE__SHOW_USAGE: "true",
    });
    shop.relay.target = shop.server.url;
    browser = await launchBrowser();
  });
  after(async () => {
    await browser?.close();
    await shop.server?.stop();
  });
  return shop;
}
