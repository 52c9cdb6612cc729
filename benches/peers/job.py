"""What every peer is given, and the parts of its work that no framework does: search, history and the client's events."""

import re
import sqlite3
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

Json = Any
CARDS = 5
SUMMARY_SO_FAR = re.compile(r'"summary":"((?:[^"\\]|\\.)*[.!?])[ "]')


@dataclass(frozen=True)
class Stage:
    """The system prompt and tool table of one of Cartwright's requests."""

    prompt: str
    tools: dict[str, Json]

    @staticmethod
    def of(request: Json) -> "Stage":
        return Stage(request["messages"][0]["content"], {tool["function"]["name"]: tool["function"] for tool in request["tools"]})


@dataclass(frozen=True)
class Job:
    model_url: str
    planner: Stage
    main: Stage
    products: list[Json]

    @staticmethod
    def read(file: Path) -> "Job":
        given = orjson.loads(file.read_bytes())
        return Job(given["model_url"], Stage.of(given["planner"]), Stage.of(given["main"]), given["products"])


class Store:
    """Called straight from the event loop, which costs less than a thread would."""

    def __init__(self, file: Path, products: list[Json]) -> None:
        self.db = sqlite3.connect(file)
        self.db.executescript("""
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = NORMAL;
            CREATE TABLE history (thread_id TEXT, messages BLOB);
            CREATE INDEX history_by_thread ON history (thread_id);
            CREATE VIRTUAL TABLE products USING fts5 (title, brand, category, price UNINDEXED, card UNINDEXED, tokenize = porter);
        """)
        with self.db:
            rows = ((card["title"], card["brand"], card["category"], card["price"], orjson.dumps(card)) for card in products)
            self.db.executemany("INSERT INTO products VALUES (?, ?, ?, ?, ?)", rows)

    def search(self, query: str, min_price: float) -> list[Json]:
        words = " ".join(f'"{word}"' for word in re.findall(r"\w+", query))
        sql = "SELECT card FROM products WHERE products MATCH ? AND price >= ? ORDER BY rank LIMIT ?"
        return [orjson.loads(card) for (card,) in self.db.execute(sql, (words, min_price, CARDS))]

    def history(self, thread_id: str) -> list[bytes]:
        rows = self.db.execute("SELECT messages FROM history WHERE thread_id = ? ORDER BY rowid", (thread_id,))
        return [messages for (messages,) in rows]

    def remember(self, thread_id: str, messages: bytes) -> None:
        with self.db:
            self.db.execute("INSERT INTO history VALUES (?, ?)", (thread_id, messages))


class Turn:
    """One turn's products, and the events that wait to be sent to its client."""

    def __init__(self, store: Store, thread_id: str, text: str) -> None:
        self.store, self.thread_id, self.text = store, thread_id, text
        self.cards: dict[str, Json] = {}
        self.events: list[bytes] = []
        self.arguments = ""
        self.said = 0

    def emit(self, event_type: str, **fields: Json) -> None:
        self.events.append(b"event: %s\ndata: %s\n\n" % (event_type.encode(), orjson.dumps({"type": event_type, **fields})))

    def search(self, arguments: Json) -> str:
        self.emit("tool_start", tool="item_search")
        found = self.store.search(arguments["query"], arguments.get("min_price", 0))
        cards = {f"p{number}": card for number, card in enumerate(found, len(self.cards) + 1)}
        self.cards |= cards
        self.emit("tool_end", tool="item_search", status="ok")
        self.emit("items_preview", items=found)
        return "\n".join(f"{ref} | {card['title']} | ${card['price']}" for ref, card in cards.items()) or "Nothing found."

    def run_plan(self, plan: Json) -> str:
        return "\n".join(map(self.search, plan["searches"]))

    def hear(self, piece: str) -> None:
        """Passes the answer on a sentence at a time, as Cartwright does."""
        self.arguments += piece
        if (summary := SUMMARY_SO_FAR.search(self.arguments)) and len(summary[1]) > self.said:
            self.emit("summary_delta", text=summary[1][self.said :])
            self.said = len(summary[1])

    def finish(self, summary: Json, messages: bytes) -> None:
        self.store.remember(self.thread_id, messages)
        items = [self.cards[item["ref"]] | item for item in summary["items"]]
        self.emit("task_result", text=summary["summary"], items=items)
