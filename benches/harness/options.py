"""The command line's options. Each field is a flag of the same name."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


def flag(default: object, meaning: str) -> Any:
    return field(default=default, metadata={"help": meaning})


@dataclass(frozen=True)
class Options:
    binary: Path
    data: Path
    work: Path
    verbose: bool = flag(False, "list the requests that fail")
    keep: bool = flag(False, "keep the work folder, with its databases and logs")
    keywords_only: bool = flag(False, "quality, scale, routes, soak: leave out what needs vectors")
    products: int = flag(10_000, "turn, sockets, latency, history, soak: products in the catalog")
    seconds: float = flag(5.0, "turn, history, routes: length of each timed load")
    concurrency: int = flag(32, "turn, routes: turns at a time")
    sockets: int = flag(2_000, "sockets: WebSocket turns")
    samples: int = flag(300, "latency, scale: timed turns or queries")
    thread_turns: int = flag(200, "history: turns in a long thread")
    stored_turns: int = flag(100_000, "history: turns in the full database")
    scale_products: int = flag(1_000_000, "scale: products in the catalog")
    small: int = flag(1_000, "routes: products in the small input")
    large: int = flag(50_000, "routes: products in the large input")
    repeats: int = flag(30, "routes: calls of each route")
    minutes: float = flag(20.0, "soak: length")
    quality_rows: int = flag(0, "quality: read only this many rows of each file, to try the suite; 0 reads all")
