"""CPU for a turn and turns a second, beside two agent frameworks and the OpenAI SDK alone.

The peers get the prompts and tool tables of Cartwright's own first requests. They do less than it does: they
neither check the model's text nor store their events, and their clients make one request a turn, not two.
"""

import os
import sys
from collections.abc import AsyncIterator
from importlib.metadata import version
from itertools import cycle
from pathlib import Path

import orjson

from harness.cartwright import KEYWORDS_ONLY
from harness.catalog import make_products, record, shoppers_queries, stocked
from harness.http import Client, Json, provider
from harness.options import Options
from harness.process import Server, free_port, output_of, serving
from harness.report import Row, duration
from harness.scripted_model import NEED, ScriptedModel
from harness.turns import Load, TakeTurn, checked, last_event, shoppers, streamed_turn, warm_load

SERVED_PEERS = {"openai-agents": "agents_sdk", "pydantic-ai-slim": "pydantic_agent"}
PEER_ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(__file__).parent.parent)}


async def peer_turn(client: Client, query: str) -> Json:
    return checked(last_event(await client.send("POST", "/turns", {"text": NEED + query})))


async def run(options: Options) -> AsyncIterator[Row]:
    products = make_products(options.data, options.products)
    queries = shoppers_queries(products)
    cartwright = await stocked(options, KEYWORDS_ONLY, products)
    model, many = ScriptedModel(), f"{options.concurrency} at a time"

    async def measure(name: str, server: Server, clients: list[Client], take_turn: TakeTurn) -> tuple[Load, Load, Row]:
        upcoming = cycle(queries)
        alone = await warm_load(server, clients[:1], upcoming, options.seconds, take_turn)
        together = await warm_load(server, clients, upcoming, options.seconds, take_turn)
        figure = f"alone: {alone}; {many}: {together}; {together.with_cards / len(together.times):.0%} end with cards"
        return alone, together, Row(name, figure)

    async with provider(model) as model_url:
        async with cartwright.serve(model_url) as server:
            alone, together, row = await measure("Cartwright", server, await shoppers(server, options.concurrency), streamed_turn)
        yield Row("The work", f"3 model calls, {3 * model.pieces / model.calls:.0f} pieces, {len(products):,} products")
        yield row

        job = cartwright.folder / "job.json"
        cards = list(map(record, products))
        job.write_bytes(orjson.dumps(model.first_requests | {"model_url": model_url, "products": cards}))
        peers = []
        for package, module in SERVED_PEERS.items():
            port = free_port()
            command = [sys.executable, "-m", "peers.serve", module, str(job), str(port)]
            async with serving(command, port, cartwright.folder / f"{module}.log", PEER_ENVIRONMENT) as server:
                clients = [server.client() for _ in range(options.concurrency)]
                peers.append(await measure(f"{package} {version(package)}, one uvicorn worker", server, clients, peer_turn))
            yield peers[-1][2]

        command = [sys.executable, "-m", "peers.bare_loop", str(job), str(options.seconds), NEED + queries[0]]
        bare = float(await output_of(command, cartwright.folder, PEER_ENVIRONMENT))
        yield Row(f"openai {version('openai')}, bare loop", f"{duration(bare)} of CPU a turn")

    for at, (how, ours) in enumerate([("alone", alone), (many, together)]):
        served = min([peer[0], peer[1]][at].cpu_per_turn for peer in peers)
        for other, theirs, most in [("the faster served peer", served, 0.1), ("the bare loop", bare, 0.25)]:
            share = ours.cpu_per_turn / theirs
            yield Row(f"CPU a turn, {how}, against {other}", f"{share:.3f} of it", f"at most {most}", share <= most)
    ratio = together.per_second / max(peer[1].per_second for peer in peers)
    yield Row(f"Turns a second, {many}, against the faster served peer", f"{ratio:.1f} times", "at least 10 times", ratio >= 10)
