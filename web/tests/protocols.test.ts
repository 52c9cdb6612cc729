// The stock AG-UI and MCP clients against the server.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { after, before, describe, it } from "node:test";
import { HttpAgent } from "@ag-ui/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Card, Confirmation } from "../src/shared/catalog";
import { ADDRESS } from "./support/catalog";
import { call, recommend, searchFor } from "./support/model";
import { startServer, type Server } from "./support/server";

let server: Server;
before(async () => {
  server = await startServer();
});
after(() => server?.stop());

describe("@ag-ui/client", () => {
  async function connect() {
    const token = await server.newGuest();
    const agent = new HttpAgent({
      url: `${server.url}/ag-ui`,
      headers: { Authorization: `Bearer ${token}` },
    });
    const say = (content: string) => {
      agent.addMessage({ id: randomUUID(), role: "user", content });
      return agent.runAgent();
    };
    return {
      agent,
      say,
      orders: async () => (await server.api("GET", "/v1/orders", token)).orders,
      answer: () =>
        agent.messages.findLast((message) => message.role === "assistant" && message.content)?.content,
      async search(query: string): Promise<Card[]> {
        server.model.script(searchFor(query), recommend("These should suit you."));
        await say(query);
        const cards = agent.messages.filter(
          (message) => message.role === "activity" && message.activityType === "items",
        );
        assert.equal(cards.length, 1, "the final cards replace the preview");
        return (cards[0]?.content as { items: Card[] }).items;
      },
    };
  }

  async function proposeOrder() {
    const client = await connect();
    const [card] = (await client.search("mug")) as (Card & { ref: string })[];
    server.model.script(
      { tasks: ["place_order"] },
      call("create_order", { items: [{ ref: card?.ref, quantity: 1 }] }),
    );
    await client.say("order the first one");
    const [interrupt] = client.agent.pendingInterrupts;
    assert(card && interrupt);
    assert.equal(interrupt.reason, "confirmation");
    assert.deepEqual(await client.orders(), []);
    return { ...client, card, interrupt };
  }

  it("completes a search turn", async () => {
    const client = await connect();
    const cards = await client.search("tent");
    assert.equal(cards.length, 3);
    for (const card of cards) assert.match(`${card.title} ${card.category}`, /tent/i);
    assert.equal(client.answer(), "These should suit you.");
    assert.deepEqual(client.agent.pendingInterrupts, []);
  });

  it("completes an interrupted order", async () => {
    const { agent, card, interrupt, orders } = await proposeOrder();
    assert.equal((interrupt.metadata?.confirmation as Confirmation).lines[0]?.product_id, card.id);
    const variant = card.variants?.find(({ in_stock }) => in_stock !== false);
    const payload = { approve: true, address: ADDRESS, variants: { [card.id]: variant?.id } };
    await agent.runAgent({ resume: [{ interruptId: interrupt.id, status: "resolved", payload }] });

    // The address added shipping, and nobody has approved that total yet.
    const [again] = agent.pendingInterrupts;
    const { total, quote_hash } = again?.metadata?.confirmation as Confirmation;
    assert.deepEqual([again?.id, await orders()], [interrupt.id, []]);
    await agent.runAgent({
      resume: [{ interruptId: interrupt.id, status: "resolved", payload: { approve: true, quote_hash } }],
    });

    assert.deepEqual(agent.pendingInterrupts, []);
    const [order, ...others] = await orders();
    assert.deepEqual(
      [order.status, order.lines[0].product_id, order.total, others],
      ["placed", card.id, total, []],
    );
  });

  it("orders nothing when the interrupt is cancelled", async () => {
    const { agent, interrupt, orders } = await proposeOrder();
    await agent.runAgent({ resume: [{ interruptId: interrupt.id, status: "cancelled" }] });
    assert.deepEqual([agent.pendingInterrupts, await orders()], [[], []]);
  });

  it("answers a question", async () => {
    const { agent, say, answer } = await connect();
    server.model.script(
      { tasks: ["chat"] },
      call("ask_user", { question: "Who is it for?", closes_turn: false }),
      call("chat_fallback", { message: "How kind." }),
    );
    await say("I need a gift");
    const [interrupt] = agent.pendingInterrupts;
    assert.equal(interrupt?.reason, "input_required");
    await agent.runAgent({
      resume: [{ interruptId: interrupt.id, status: "resolved", payload: { text: "My aunt" } }],
    });
    assert.match(JSON.stringify(server.model.requests.at(-1)), /My aunt/);
    assert.equal(answer(), "How kind.");
  });
});

describe("the MCP client", () => {
  interface Price {
    amount: number;
    currency: string;
  }
  interface Described {
    id: string;
    title: string;
    description: Record<string, string>;
  }
  interface UcpProduct extends Described {
    price_range: { min: Price; max: Price };
    variants: (Described & { price: Price; inputs?: { id: string }[] })[];
  }
  interface UcpReply {
    ucp: { version: string; status?: string };
    product: UcpProduct;
    products: UcpProduct[];
    pagination: { has_next_page: boolean; cursor?: string };
  }

  const client = new Client({ name: "cartwright-tests", version: "1.0.0" });
  before(() => client.connect(new StreamableHTTPClientTransport(new URL(`${server.url}/mcp`))));
  after(() => client.close());

  async function callTool(name: string, catalog: object): Promise<UcpReply> {
    const meta = { "ucp-agent": { profile: `${server.url}/.well-known/ucp` } };
    const reply = (await client.callTool({ name, arguments: { meta, catalog } }))
      .structuredContent as UcpReply;
    assert.match(reply.ucp.version, /^\d{4}-\d\d-\d\d$/);
    return reply;
  }

  function assertProductShape(product: UcpProduct): void {
    assert(product.variants.length > 0);
    for (const { id, title, description } of [product, ...product.variants]) {
      assert.deepEqual([typeof id, typeof title], ["string", "string"]);
      assert(["plain", "html", "markdown"].some((format) => typeof description[format] === "string"));
    }
    const { min, max } = product.price_range;
    for (const price of [min, max, ...product.variants.map((variant) => variant.price)]) {
      assert(Number.isInteger(price.amount) && price.amount >= min.amount && price.amount <= max.amount);
      assert.match(price.currency, /^[A-Z]{3}$/);
    }
  }

  it("finds the endpoint and lists the catalog tools", async () => {
    assert.match(JSON.stringify(await server.api("GET", "/.well-known/ucp")), /\/mcp"/);
    const { tools } = await client.listTools();
    assert.deepEqual(tools.map(({ name }) => name).sort(), [
      "get_product",
      "lookup_catalog",
      "search_catalog",
    ]);
  });

  it("searches, page by page and within a price", async () => {
    const first = await callTool("search_catalog", { query: "keyboard", pagination: { limit: 3 } });
    assert.deepEqual([first.products.length, first.pagination.has_next_page], [3, true]);
    const second = await callTool("search_catalog", {
      query: "keyboard",
      pagination: { limit: 3, cursor: first.pagination.cursor },
    });
    const products = [...first.products, ...second.products];
    assert.equal(new Set(products.map(({ id }) => id)).size, 6);
    products.forEach(assertProductShape);

    const cheap = await callTool("search_catalog", {
      query: "keyboard",
      filters: { price: { max: 5000 } },
      context: { currency: "USD" },
    });
    const inDollars = cheap.products
      .map(({ price_range }) => price_range.min)
      .filter(({ currency }) => currency === "USD");
    assert(inDollars.length > 0 && inDollars.every(({ amount }) => amount <= 5000));
  });

  it("looks up products and variants by id", async () => {
    const [found] = (await callTool("search_catalog", { query: "running shoes" })).products;
    const variantId = found?.variants[0]?.id;

    const { products } = await callTool("lookup_catalog", { ids: [variantId, "no-such-id"] });
    assert.deepEqual(
      products.map(({ id }) => id),
      [found?.id],
    );
    assert.equal(products[0]?.variants[0]?.inputs?.[0]?.id, variantId);
    products.forEach(assertProductShape);

    const { product } = await callTool("get_product", { id: found?.id });
    assert.equal(product.title, found?.title);
    assertProductShape(product);
    assert.equal((await callTool("get_product", { id: "no-such-id" })).ucp.status, "error");
  });
});
