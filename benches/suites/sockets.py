"""Many WebSocket turns at once, on a slow model. The sockets are opened first, and a turn is timed from its frame."""

import asyncio
from collections.abc import AsyncIterator
from itertools import cycle

import aiohttp

from harness.cartwright import KEYWORDS_ONLY
from harness.catalog import make_products, shoppers_queries, stocked
from harness.http import provider
from harness.options import Options
from harness.report import MIB, Row, p95_under
from harness.scripted_model import ScriptedModel
from harness.turns import Socket, SocketTurn, is_whole, open_sockets

ARRIVAL_SECS = 2
MODEL_SECS = 2


async def arrive(socket: Socket, query: str, after: float) -> SocketTurn | None:
    await asyncio.sleep(after)
    try:
        return await socket.turn(query)
    except (TimeoutError, aiohttp.ClientError, aiohttp.WSMessageTypeError):
        return None


async def run(options: Options) -> AsyncIterator[Row]:
    products = make_products(options.data, options.products)
    queries = cycle(shoppers_queries(products))
    cartwright = await stocked(options, KEYWORDS_ONLY | {"LIMITS__SOCKETS_PER_ADDRESS": str(options.sockets + 1)}, products)
    async with (
        provider(ScriptedModel(searches_again=False, delay_secs=MODEL_SECS)) as model_url,
        cartwright.serve(model_url) as server,
        open_sockets(server, options.sockets) as sockets,
    ):
        arrivals = (arrive(socket, next(queries), ARRIVAL_SECS * at / len(sockets)) for at, socket in enumerate(sockets))
        ended = [turn for turn in await asyncio.gather(*arrivals) if turn and "task_result" in turn.first_at]
        peak = server.memory("VmHWM")
    lost, degraded = options.sockets - len(ended), sum(not is_whole(turn.result) for turn in ended)
    work = (
        f"{options.sockets:,} WebSocket turns arriving over {ARRIVAL_SECS} s, two model calls of {MODEL_SECS} s, keyword search"
    )
    yield Row(work, f"{lost} lost, {degraded} degraded", "none", lost + degraded == 0)
    yield p95_under("To the first event", [turn.seconds_to("task_accepted") for turn in ended], 0.1)
    yield p95_under("To the result", [turn.seconds_to("task_result") for turn in ended], 8)
    yield Row("Peak resident memory", f"{peak / MIB:.0f} MiB", "under 500 MiB", peak < 500 * MIB)
