"""A long, steady mix of turns, searches, price updates and imports. Memory and open files should stay flat."""

import asyncio
import random
import time
from collections.abc import AsyncIterator
from itertools import cycle
from statistics import median

from harness.cartwright import ADMIN_KEY, KEYWORDS_ONLY, new_guest
from harness.catalog import make_products, shoppers_queries, stocked, write_catalog
from harness.http import Client, provider, search_path
from harness.options import Options
from harness.process import Server
from harness.report import MIB, Row
from harness.scripted_model import ScriptedModel
from harness.turns import checked, open_sockets, streamed_turn

SHOPPERS = 8
PERIODS = 10
TURNS_A_VISIT = 3
MEMORY_GROWTH = 1.1
SPARE_FILES = 10


async def visit(server: Server, queries: list[str]) -> None:
    """New guests on new connections: a turn on a socket, a thread of the rest, a search, and a price change."""
    async with open_sockets(server, 1) as [socket]:
        checked((await socket.turn(queries[0])).result)
    client, thread_id = await new_guest(Client(server.url)), None
    for query in queries[1:]:
        thread_id = (await streamed_turn(client, query, thread_id))["thread_id"]
    await client.send("GET", f"/v1/threads/{thread_id}")
    found = (await client.json("GET", search_path(queries[0])))["items"]
    if found and random.random() < 0.05:
        client.token = ADMIN_KEY
        price = {"amount_minor": random.randrange(200, 20_000), "currency": "USD"}
        await client.send("PATCH", f"/v1/admin/products/{found[0]['id']}", {"price": price})
    client.close()


async def run(options: Options) -> AsyncIterator[Row]:
    products = make_products(options.data, options.products)
    queries = cycle(shoppers_queries(products))
    cartwright = await stocked(options, KEYWORDS_ONLY if options.keywords_only else {}, products)
    period_secs, turns = options.minutes * 60 / PERIODS, 0
    memory, files = [], []

    async def shop(server: Server, until: float) -> None:
        nonlocal turns
        while time.perf_counter() < until:
            await visit(server, [next(queries) for _ in range(TURNS_A_VISIT)])
            turns += TURNS_A_VISIT

    async with provider(ScriptedModel(delay_secs=0.05)) as model_url, cartwright.serve(model_url) as server:
        for period in range(1, PERIODS + 1):
            until = time.perf_counter() + period_secs
            repriced = (product._replace(price=round(product.price + period, 2)) for product in products[::10])
            reimport = cartwright.load(write_catalog(cartwright.folder / "repriced.csv", repriced))
            await asyncio.gather(reimport, *(shop(server, until) for _ in range(SHOPPERS)))
            await asyncio.sleep(0.2)
            memory.append(server.memory("RssAnon") / MIB)
            files.append(server.open_files())
            figure = f"{memory[-1]:.0f} MiB ({server.memory('VmRSS') / MIB:.0f} with mapped files), {files[-1]} open files"
            yield Row(f"After {period * period_secs / 60:.1f} minutes and {turns:,} turns", figure)

    # The first two periods fill caches and pools.
    early, late = median(memory[2:5]), median(memory[-3:])
    work = "the last three periods against periods 3 to 5"
    yield Row(f"Memory, {work}", f"{late:.0f} against {early:.0f} MiB", "at most 10% more", late <= early * MEMORY_GROWTH)
    early, late = median(files[2:5]), median(files[-3:])
    yield Row(f"Open files, {work}", f"{late} against {early}", f"at most {SPARE_FILES} more", late <= early + SPARE_FILES)
