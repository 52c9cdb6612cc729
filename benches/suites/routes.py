"""Times what no target names, on a small input and a large one, to show what grows that should not."""

import math
import os
from collections.abc import AsyncIterator
from itertools import cycle, islice

from harness.cartwright import KEYWORDS_ONLY, Cartwright
from harness.catalog import Product, make_products, shoppers_queries, stocked, write_catalog
from harness.formats import FORMATS
from harness.http import Failure, provider
from harness.options import Options
from harness.report import Row, duration, not_run, spread
from harness.scripted_model import ScriptedModel
from harness.services import POSTGRES, scratch_database
from harness.tour import Tour
from harness.turns import load, shoppers, streamed_turn, warm_load

PRODUCTS_FOR_A_STORED_TURN = 20
PRODUCTS_FOR_AN_EMBEDDED_ONE = 10
Figures = dict[str, str]


def rate(count: int, seconds: float) -> str:
    return f"{duration(seconds)} ({count / seconds:,.0f}/s)"


async def routes_and_commands(options: Options, products: list[Product]) -> Figures:
    cartwright = await stocked(options, KEYWORDS_ONLY | {"SHOPS__DEFAULT__TAKES_ORDERS": "true"}, products)
    queries = cycle(shoppers_queries(products))
    async with provider(ScriptedModel()) as model_url, cartwright.serve(model_url) as server:
        stored = islice(queries, len(products) // PRODUCTS_FOR_A_STORED_TURN + 1)
        await load(server, await shoppers(server, options.concurrency), stored, math.inf, streamed_turn)
        tour = Tour(server)
        for query in islice(queries, options.repeats):
            await tour.visit(query)
        figures = {route: spread(times) for route, times in sorted(tour.times.items())}
        figures["Routes in the OpenAPI document that were not timed"] = ", ".join(await tour.routes_left_out()) or "none"
        task_id = (await streamed_turn((await shoppers(server, 1))[0], next(queries)))["task_id"]
    commands = [["export"], ["backup", "backup.sqlite"], ["search", next(queries)], ["ask", next(queries)], ["explain", task_id]]
    return figures | {f"cartwright {command[0]}": duration(await cartwright.timed(*command)) for command in commands}


async def imports(options: Options, products: list[Product]) -> Figures:
    figures = {}
    for name, (file_name, write) in FORMATS.items():
        cartwright = Cartwright(options, KEYWORDS_ONLY)
        write(cartwright.folder / file_name, products)
        figures[f"Import, {name}"] = rate(len(products), await cartwright.load(cartwright.folder / file_name))
        exported = await cartwright.run("export")
        if (count := exported.count(b"\n")) != len(products):
            raise Failure(f"{name} gave {count} products of {len(products)}")
    figures["Import, the last file again"] = rate(len(products), await cartwright.load(cartwright.folder / file_name))
    cartwright = Cartwright(options, KEYWORDS_ONLY)
    (cartwright.folder / "export.jsonl").write_bytes(exported)
    figures["Import, Cartwright's export"] = rate(len(products), await cartwright.load(cartwright.folder / "export.jsonl"))
    if not options.keywords_only:
        some = products[: len(products) // PRODUCTS_FOR_AN_EMBEDDED_ONE]
        # The model may have to be downloaded first.
        await stocked(options, {}, some[:1])
        seconds = await Cartwright(options, {}).load(write_catalog(cartwright.folder / "some.csv", some))
        figures["Import of a tenth of the products, with the local embedding model"] = rate(len(some), seconds)
    return figures


async def postgres(options: Options, products: list[Product]) -> Figures:
    queries = cycle(shoppers_queries(products))
    with scratch_database(os.environ[POSTGRES]) as url:
        cartwright = Cartwright(options, KEYWORDS_ONLY | {"DATABASE_URL": url})
        seconds = await cartwright.load(write_catalog(cartwright.folder / "catalog.csv", products))
        async with provider(ScriptedModel()) as model_url, cartwright.serve(model_url) as server:
            clients = await shoppers(server, options.concurrency)
            alone = await warm_load(server, clients[:1], queries, options.seconds / 2)
            together = await warm_load(server, clients, queries, options.seconds / 2)
        return {
            "PostgreSQL: import": rate(len(products), seconds),
            "PostgreSQL: export": rate(len(products), await cartwright.timed("export")),
            "PostgreSQL: a turn alone": spread(alone.times),
            f"PostgreSQL: turns, {options.concurrency} at a time (its own CPU not counted)": str(together),
        }


async def run(options: Options) -> AsyncIterator[Row]:
    inputs = [make_products(options.data, count) for count in (options.small, options.large)]
    sizes = (f"{len(products):,} products, {len(products) // PRODUCTS_FOR_A_STORED_TURN:,} stored turns" for products in inputs)
    yield Row("Small input → large input, keywords only", " → ".join(sizes))
    for measure in [routes_and_commands, imports, postgres]:
        if measure is postgres and not os.environ.get(POSTGRES):
            yield not_run("PostgreSQL", POSTGRES)
            continue
        small, large = [await measure(options, products) for products in inputs]
        for work in small | large:
            yield Row(work, f"{small.get(work, 'not reached')} → {large.get(work, 'not reached')}")
