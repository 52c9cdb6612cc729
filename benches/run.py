"""Measures Cartwright beside its peers, and prints a Markdown table. Needs Linux and requirements.txt."""

import argparse
import dataclasses
import gc
import importlib
import os
import resource
import shutil
import sys
import tempfile
import time
import traceback
from pathlib import Path

import uvloop

from harness.options import Options
from harness.report import HEADER, Row, note

QUALITY = ["relevance", "grouping", "requests"]
DEFAULT = ["turn", "sockets", "latency", "history", "scale", "routes", *QUALITY]
SUITES = {name: [name] for name in [*DEFAULT, "soak"]} | {"quality": QUALITY}


def read_command_line() -> tuple[list[str], Options]:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("suites", nargs="*", metavar="SUITE", default=DEFAULT, help=", ".join(SUITES))
    release = Path(__file__).parent.parent / "target/release/cartwright"
    parser.add_argument("--binary", type=Path, default=release, help="the program to measure")
    parser.add_argument("--data", type=Path, default=os.environ.get("CARTWRIGHT_TEST_DATA"), help="the folder of data sets")
    for field in dataclasses.fields(Options):
        name, meaning = "--" + field.name.replace("_", "-"), field.metadata.get("help")
        if isinstance(field.default, bool):
            parser.add_argument(name, action="store_true", help=meaning)
        elif meaning:
            parser.add_argument(name, type=type(field.default), default=field.default, metavar="N", help=meaning)
    flags = vars(parser.parse_intermixed_args())
    names, binary, data = flags.pop("suites"), flags.pop("binary"), flags.pop("data")
    if unknown := set(names) - SUITES.keys():
        parser.error(f"no such suite: {', '.join(unknown)}")
    if not binary.is_file():
        parser.error(f"{binary} is missing: run `cargo build --release`, or give --binary")
    if data is None or not data.is_dir():
        parser.error("give the folder of data sets with --data or CARTWRIGHT_TEST_DATA")
    work = Path(tempfile.mkdtemp(prefix="cartwright-bench-"))
    return [suite for name in names for suite in SUITES[name]], Options(binary.resolve(), data.resolve(), work, **flags)


async def measure(suite: str, options: Options) -> bool:
    """Prints the suite's rows as they come. False if it could not finish; a missed target is still a result."""
    started = time.perf_counter()
    try:
        async for row in importlib.import_module(f"suites.{suite}").run(options):
            print(row.markdown(suite), flush=True)
    except Exception as error:
        traceback.print_exc()
        print(Row("The rest of this suite", f"failed: {error!r}", met=False).markdown(suite), flush=True)
        return False
    note(f"{suite} took {time.perf_counter() - started:.0f} s")
    return True


def main() -> int:
    suites, options = read_command_line()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    # A collection in this process would be timed as the server's delay.
    gc.set_threshold(1_000_000)
    print(HEADER, flush=True)
    try:
        finished = [uvloop.run(measure(suite, options)) for suite in suites]
    finally:
        if options.keep:
            note(f"Kept {options.work}")
        else:
            shutil.rmtree(options.work)
    return 0 if all(finished) else 1


if __name__ == "__main__":
    sys.exit(main())
