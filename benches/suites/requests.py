"""Whether the rules path finds what a catalog holds, and shows nothing for what it does not.

The lists in requests/ are model-labelled, and were fixed before their first run. For a thing that is `held`, the
first card's title must match `must` and not `must_not`. Any other must end with no cards. Its pattern records how
the catalog was checked: no title matches `absent`, and those that match `near_miss` are accessories or other things.
"""

import re
from collections.abc import AsyncIterator
from pathlib import Path

import orjson

from harness.cartwright import KEYWORDS_ONLY, Cartwright, new_guest
from harness.http import Json
from harness.options import Options
from harness.report import Row, note

LISTS = Path(__file__).parent.parent / "requests"
# For each catalog: a pattern of files, and the flags that they need.
IMPORTS = {
    "amazon-india": {"*.csv": ["--currency", "INR"]},
    "zh": {
        "taobao-products.csv": ["--shop", "taobao", "--currency", "CNY"],
        "stoves-taobao-jd.csv": ["--shop", "stoves", "--currency", "CNY"],
        "drinks-gb18030.csv": ["--shop", "drinks", "--currency", "CNY", "--encoding", "gb18030", "--map", "title=goods"],
    },
}
TARGETS = [(True, "things it holds: a fitting first card", 38), (False, "things it does not hold: no cards", 36)]


def passes(case: Json, first_title: str | None) -> bool:
    if first_title is None or not case["held"]:
        return first_title is None and not case["held"]
    unfit = "must_not" in case and re.search(case["must_not"], first_title, re.IGNORECASE)
    return bool(re.search(case["must"], first_title, re.IGNORECASE)) and not unfit


def shortened(file: Path, rows: int, folder: Path) -> Path:
    if not rows:
        return file
    (folder / file.name).write_bytes(b"".join(file.read_bytes().splitlines(keepends=True)[: rows + 1]))
    return folder / file.name


async def run(options: Options) -> AsyncIterator[Row]:
    for name, imports in IMPORTS.items():
        cartwright = Cartwright(options, KEYWORDS_ONLY if options.keywords_only else {})
        for pattern, flags in imports.items():
            files = sorted((options.data / f"catalog-{name}").glob(pattern))
            await cartwright.run("import", *(shortened(file, options.quality_rows, cartwright.folder) for file in files), *flags)
        cases = [orjson.loads(line) for line in (LISTS / f"{name}.jsonl").read_bytes().splitlines()]
        passed = []
        async with cartwright.serve() as server:
            client = server.client()
            for case in cases:
                await new_guest(client)
                cards = (await client.json("POST", "/v1/tasks?wait=true", {"text": case["request"]}))["result"]["items"]
                first_title = cards[0]["title"] if cards else None
                if passes(case, first_title):
                    passed.append(case)
                elif options.verbose:
                    note(f"{name}, {'held' if case['held'] else 'not held'}: {case['request']} -> {first_title or 'no cards'}")
        for held, work, least in TARGETS:
            count, total = (sum(case["held"] == held for case in some) for some in (passed, cases))
            yield Row(f"Requests of {name}, {work}", f"{count} of {total}", f"at least {least}", count >= least)
