"""Precision and recall of offer grouping on labelled pairs. Each side of a set is imported as a shop."""

from collections.abc import AsyncIterator

from harness.cartwright import KEYWORDS_ONLY, Cartwright
from harness.options import Options
from harness.report import Row
from harness.tables import read_table, write_table

FIELDS = ["title", "brand", "model", "description"]
NOMINAL_PRICE = 10
# The least precision and recall.
TARGETS = {"abt-buy": (0.95, 0.70), "walmart-amazon": (0.95, 0.70), "amazon-google": (0.85, 0.0)}


async def groups_of_pairs(options: Options, pairs: list[dict[str, str]]) -> list[tuple[str | None, str | None]]:
    cartwright = Cartwright(options, KEYWORDS_ONLY)
    sides = []
    for side in ["left", "right"]:
        records = [tuple(pair[f"{side}_{field}"] for field in FIELDS) for pair in pairs]
        ids = {record: f"{side}-{number}" for number, record in enumerate(dict.fromkeys(records))}
        rows = ([source_id, *record, NOMINAL_PRICE] for record, source_id in ids.items())
        await cartwright.load(write_table(cartwright.folder / f"{side}.csv", ["id", *FIELDS, "price"], rows), side)
        sides.append([ids[record] for record in records])
    groups = {product["source_id"]: product.get("group") for product in await cartwright.json_lines("export")}
    return [(groups.get(left), groups.get(right)) for left, right in zip(*sides, strict=True)]


async def run(options: Options) -> AsyncIterator[Row]:
    for name, (least_precision, least_recall) in TARGETS.items():
        pairs = read_table(options.data / "matching" / f"{name}-valid.csv", options.quality_rows)
        groups = await groups_of_pairs(options, pairs)
        grouped = [pair for pair, (left, right) in zip(pairs, groups, strict=True) if left is not None and left == right]
        correct, matches = (sum(pair["label"] == "1" for pair in some) for some in (grouped, pairs))
        precision, recall = correct / max(len(grouped), 1), correct / max(matches, 1)
        yield Row(
            f"Grouping, {name}, {len(pairs):,} pairs",
            f"precision {precision:.3f} ({correct}/{len(grouped)}), recall {recall:.3f} ({correct}/{matches})",
            f"precision {least_precision}" + (f" at recall {least_recall}" if least_recall else ""),
            precision >= least_precision and recall >= least_recall,
        )
