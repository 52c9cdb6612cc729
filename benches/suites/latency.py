"""The time that the server adds to a turn, one turn at a time, over a WebSocket.

The first card is timed from the shopper's frame, and the planner answers at once. The first word is timed from the
moment that the model has written the answer's first sentence.
"""

from collections.abc import AsyncIterator
from itertools import cycle

from harness.catalog import make_products, shoppers_queries, stocked
from harness.http import provider
from harness.options import Options
from harness.report import Row, p95_under
from harness.scripted_model import ScriptedModel
from harness.turns import checked, open_sockets

WARM_UP_TURNS = 20


async def run(options: Options) -> AsyncIterator[Row]:
    products = make_products(options.data, options.products)
    queries = cycle(shoppers_queries(products))
    cartwright = await stocked(options, {}, products)
    model = ScriptedModel(searches_again=False, pause_secs=0.025)
    to_card, to_word = [], []
    async with provider(model) as model_url, cartwright.serve(model_url) as server, open_sockets(server, 1) as [socket]:
        for number in range(WARM_UP_TURNS + options.samples):
            turn = await socket.turn(next(queries))
            if checked(turn.result)["items"] and number >= WARM_UP_TURNS:
                to_card.append(turn.seconds_to("items_preview"))
                to_word.append(turn.first_at["summary_delta"] - model.first_sentence_at)
    yield p95_under(
        f"Added before the first card, hybrid search on {len(products):,} products, {len(to_card)} turns", to_card, 0.025
    )
    yield p95_under("Added before the first word", to_word, 0.005)
