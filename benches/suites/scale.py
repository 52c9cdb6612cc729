"""Import, start, search and price updates on a large made catalog, with Home Depot's real searches."""

import asyncio
import os
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from itertools import cycle, islice

import numpy as np

from harness.cartwright import ADMIN_KEY, KEYWORDS_ONLY, Cartwright
from harness.catalog import Product, make_products, two_shops, write_catalog
from harness.embeddings import Embeddings
from harness.http import Client, Failure, provider, search_path
from harness.options import Options
from harness.process import Server
from harness.report import MIB, Row, duration, not_run, note, p95_under, percentile, spread
from harness.services import OPENSEARCH, scratch_index
from harness.tables import read_table
from peers import opensearch

RECALL_QUERIES = 100
PRICE_UPDATES = 5
# The share of the small import's rate that the large one must keep to count as linear.
LINEAR = 0.8


class Queries:
    """Warm-up and timing use different searches, and the two parts share none, so that no cache of answers or vectors helps."""

    def __init__(self, options: Options, part: int = 0) -> None:
        judged = read_table(options.data / "relevance-homedepot/judgments.tsv")
        queries = list(dict.fromkeys(row["query"] for row in judged))
        random.Random(0).shuffle(queries)
        self.timed, self.warm_up = queries[part::3][: options.samples], queries[2::3]

    async def time(self, ask: Callable[[str], Awaitable[object]], warm_up_rounds: int = 1) -> list[float]:
        for query in islice(cycle(self.warm_up), len(self.timed) * warm_up_rounds):
            await ask(query)
        times = []
        for query in self.timed:
            started = time.perf_counter()
            await ask(query)
            times.append(time.perf_counter() - started)
        return times


async def import_rate(cartwright: Cartwright, shops: dict[str, list[Product]]) -> float:
    seconds = [await cartwright.load(write_catalog(cartwright.folder / f"{shop}.csv", shops[shop]), shop) for shop in shops]
    return sum(map(len, shops.values())) / sum(seconds)


async def time_searches(server: Server, queries: Queries, **parameters: object) -> list[float]:
    client = server.client()
    return await queries.time(lambda query: client.send("GET", search_path(query, **parameters)))


async def recall(
    client: Client, embeddings: Embeddings, products: list[Product], queries: list[str], max_price: float | None
) -> float:
    """A result counts if it is as near as the exact tenth, so that ties do not matter."""
    rows = {product.id: row for row, product in enumerate(products)}
    too_dear = np.array([max_price is not None and product.price > max_price for product in products])
    all_scores = np.array([embeddings.vector(query) for query in queries]) @ embeddings.vectors.T
    wanted, found = min(10, int((~too_dear).sum())), 0
    for query, scores in zip(queries, all_scores, strict=True):
        scores[too_dear] = -np.inf
        tenth = np.partition(scores, -wanted)[-wanted]
        answer = await client.json("GET", search_path(query, mode="vector", **({"max_price": max_price} if max_price else {})))
        found += sum(int(scores[rows[item["source_id"]]] >= tenth - 1e-6) for item in answer["items"])
    return found / (wanted * len(queries))


async def add_vectors(keywords: Cartwright, products: list[Product], queries: Queries, rare_price: float) -> AsyncIterator[Row]:
    """Recall is taken with the stand-in embedding the queries too, so that both searches start from the same vector."""
    note("scale: embedding the base titles")
    embeddings = Embeddings(products)
    async with provider(embeddings) as url:
        cartwright = keywords.on_same_data({"EMBEDDING__BASE_URL": url})
        # Any import returns only when the whole catalog has its vectors.
        seconds = await cartwright.load(write_catalog(cartwright.folder / "one.csv", products[:1]), "north")
        yield Row("Storing and indexing ready-made vectors", f"{duration(seconds)}, {len(products) / seconds:,.0f} a second")
        async with cartwright.serve() as server:
            for how, max_price in [("no filter", None), ("a filter that keeps 1%", rare_price)]:
                figure = await recall(server.client(), embeddings, products, queries.timed[:RECALL_QUERIES], max_price)
                yield Row(f"Recall@10 against exact vector search, {how}", f"{figure:.3f}", "at least 0.95", figure >= 0.95)


async def price_update(server: Server, query: str, cents: int) -> float:
    """The new price is below all others, so a search with that limit finds the product only once the index knows."""
    shopper, admin = server.client(), server.client(ADMIN_KEY)
    product = (await shopper.json("GET", search_path(query)))["items"][0]
    started = time.perf_counter()
    await admin.send("PATCH", f"/v1/admin/products/{product['id']}", {"price": {"amount_minor": cents, "currency": "USD"}})
    while time.perf_counter() - started < 30:
        items = (await shopper.json("GET", search_path(query, max_price=cents / 100)))["items"]
        if any(item["id"] == product["id"] and item["price"]["amount_minor"] == cents for item in items):
            return time.perf_counter() - started
        await asyncio.sleep(0.005)
    raise Failure(f"the new price of {product['id']} did not show in 30 s")


async def beside_opensearch(products: list[Product], queries: Queries, ours: list[float]) -> AsyncIterator[Row]:
    work, target = "Keyword search against OpenSearch", "at most 0.5 of each"
    if not (url := os.environ.get(OPENSEARCH)):
        yield not_run(work, OPENSEARCH, target)
        return
    client = Client(url)
    async with scratch_index(url) as index:
        note("scale: filling OpenSearch")
        await opensearch.fill(client, index, products)
        # The JVM needs thousands of requests to compile its hot paths.
        theirs = await queries.time(lambda query: client.send("POST", f"/{index}/_search", opensearch.search_body(query)), 15)
        yield Row(f"OpenSearch {(await client.json('GET', '/'))['version']['number']}, asked directly", spread(theirs))
    client.close()
    p50, p95 = (percentile(ours, rank) / percentile(theirs, rank) for rank in (50, 95))
    yield Row(work, f"{p50:.2f} of its p50, {p95:.2f} of its p95", target, max(p50, p95) <= 0.5)


async def run(options: Options) -> AsyncIterator[Row]:
    made, queries = make_products(options.data, options.scale_products), Queries(options)
    shops = two_shops(made)
    products = [product for stock in shops.values() for product in stock]
    prices = [product.price for product in products]
    filters = {"half": percentile(prices, 50), "1%": percentile(prices, 1)}

    cartwright = Cartwright(options, KEYWORDS_ONLY)
    rates = []
    for importer, stock in [(Cartwright(options, KEYWORDS_ONLY), two_shops(made[: len(made) // 10])), (cartwright, shops)]:
        rates.append(await import_rate(importer, stock))
        work = f"Import of {sum(map(len, stock.values())):,} products in two shops, keywords only, with grouping"
        yield Row(work, f"{rates[-1]:,.0f} a second", "at least 20,000", rates[-1] >= 20_000)
    kept = rates[1] / rates[0]
    yield Row("The large import's rate, over the small one's", f"{kept:.2f}", f"linear: at least {LINEAR}", kept >= LINEAR)

    if not options.keywords_only:
        async for row in add_vectors(cartwright, products, queries, filters["1%"]):
            yield row
        cartwright = cartwright.on_same_data({})
    async with cartwright.serve() as server:
        ready = server.seconds_to_ready
        yield Row(f"Start to ready, {len(products):,} products, files in the page cache", duration(ready), "under 2 s", ready < 2)
        for part, (share, max_price) in enumerate([] if options.keywords_only else filters.items()):
            times = await time_searches(server, Queries(options, part), max_price=max_price)
            yield p95_under(f"Hybrid search with a filter that keeps {share}, query embedding included", times, 0.03)
        ours = await time_searches(server, queries, mode="keyword")
        yield Row(f"Keyword search over HTTP, {len(ours)} searches", spread(ours))
        slowest = max([await price_update(server, product.title, 90 - at) for at, product in enumerate(made[:PRICE_UPDATES])])
        yield Row(
            f"A price update until search shows it, slowest of {PRICE_UPDATES}", duration(slowest), "under 1 s", slowest < 1
        )
        peak, heap = server.memory("VmHWM"), server.memory("RssAnon")
        figure = f"{peak / MIB:,.0f} MiB with mapped files; {heap / MIB:,.0f} MiB without, at the end"
        yield Row("Peak resident memory while serving", figure, "under 2 GiB", peak < 2048 * MIB)
    async for row in beside_opensearch(products, queries, ours):
        yield row
