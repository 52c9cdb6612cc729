"""Whether a turn costs more late in a long thread, or in a database full of turns."""

import math
import os
import sqlite3
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import closing
from itertools import cycle
from pathlib import Path

from harness.cartwright import KEYWORDS_ONLY, Cartwright
from harness.catalog import make_products, shoppers_queries, stocked
from harness.http import provider
from harness.options import Options
from harness.process import Server
from harness.report import MIB, Row, duration, percentile
from harness.scripted_model import ScriptedModel
from harness.turns import Load, shoppers, streamed_turn, warm_load

THREADS = 8
EARLY_TURN = 20
# One turn in several compacts its history, so a cost is taken over the turns that lead up to the one named.
WINDOW = 10
TURN_TABLES = ["shoppers", "threads", "snapshots", "results", "tasks", "steps", "misses"]
KEY_COLUMNS = {"id", "shopper_id", "thread_id", "task_id", "token_hash"}


def within_twice(work: str, late: Load, early: Load) -> Row:
    costs = {"CPU": (late.cpu_per_turn, early.cpu_per_turn), "p50": (percentile(late.times, 50), percentile(early.times, 50))}
    figure = "; ".join(f"{name} {duration(then)} against {duration(first)}" for name, (then, first) in costs.items())
    return Row(work, figure, "within twice", all(then <= 2 * first for then, first in costs.values()))


async def long_threads(server: Server, queries: Iterator[str], length: int) -> list[Load]:
    """Takes one turn at a time, each thread in its turn. Returns the cost of each round."""
    clients, rounds = await shoppers(server, THREADS), []
    thread_ids: list[str | None] = [None] * THREADS
    for _ in range(length):
        times, cpu_before = [], server.cpu_seconds()
        for at, client in enumerate(clients):
            started = time.perf_counter()
            thread_ids[at] = (await streamed_turn(client, next(queries), thread_ids[at]))["thread_id"]
            times.append(time.perf_counter() - started)
        rounds.append(Load(times, cpu_seconds=server.cpu_seconds() - cpu_before))
    return rounds


def up_to(turn: int, rounds: list[Load]) -> Load:
    window = rounds[:turn][-WINDOW:]
    return Load([seconds for load in window for seconds in load.times], cpu_seconds=sum(load.cpu_seconds for load in window))


def multiply_turns(database: Path, wanted: int) -> int:
    """Copies the stored turns under new ids until there are enough, and returns how many there are."""
    with closing(sqlite3.connect(database)) as db:
        (stored,) = db.execute("SELECT count(*) FROM tasks").fetchone()
        copies = math.ceil(wanted / stored) - 1
        db.execute("PRAGMA journal_mode = OFF")
        db.execute("CREATE TEMP TABLE copies (suffix TEXT)")
        db.executemany("INSERT INTO copies VALUES (?)", ([f"-{number:06}"] for number in range(copies)))
        for table in TURN_TABLES:
            columns = [name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", [table])]
            values = ", ".join(f"{name} || suffix" if name in KEY_COLUMNS else name for name in columns)
            db.execute(f"INSERT INTO {table} SELECT {values} FROM {table} CROSS JOIN copies")
        db.commit()
        db.execute("PRAGMA journal_mode = WAL")
    # Otherwise the kernel would still be writing the copies while the turns are timed.
    os.sync()
    return int(stored * (copies + 1))


async def new_threads(cartwright: Cartwright, model_url: str, queries: Iterator[str]) -> Load:
    async with cartwright.serve(model_url) as server:
        return await warm_load(server, await shoppers(server, 1), queries, cartwright.options.seconds)


async def run(options: Options) -> AsyncIterator[Row]:
    products = make_products(options.data, options.products)
    queries = shoppers_queries(products)
    cartwright = await stocked(options, KEYWORDS_ONLY, products)
    async with provider(ScriptedModel()) as model_url:
        empty = await new_threads(cartwright, model_url, cycle(queries))
        database = cartwright.folder / "data/cartwright.db"
        stored = multiply_turns(database, options.stored_turns)
        work = f"A database of {stored:,} turns ({database.stat().st_size / MIB:,.0f} MiB), against one that starts empty"
        yield within_twice(work, await new_threads(cartwright, model_url, cycle(queries)), empty)

        async with (await stocked(options, KEYWORDS_ONLY, products)).serve(model_url) as server:
            rounds = await long_threads(server, cycle(queries), options.thread_turns)
    work = f"Turn {len(rounds)} of a thread, against turn {min(EARLY_TURN, len(rounds))}"
    yield within_twice(work, up_to(len(rounds), rounds), up_to(EARLY_TURN, rounds))
