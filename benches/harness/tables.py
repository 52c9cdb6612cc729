"""Reads and writes delimited files."""

import csv
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path


def read_table(file: Path, most: int = 0) -> list[dict[str, str]]:
    with file.open(encoding="utf-8", newline="") as lines:
        rows = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE) if file.suffix == ".tsv" else csv.DictReader(lines)
        return list(islice(rows, most or None))


def write_table(file: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Path:
    with file.open("w", encoding="utf-8", newline="") as output:
        writer = csv.writer(output, delimiter="\t" if file.suffix == ".tsv" else ",")
        writer.writerow(header)
        writer.writerows(rows)
    return file
