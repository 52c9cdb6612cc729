"""nDCG@10 on Home Depot's judged searches, by the method in that data set's SOURCE.txt."""

import math
import os
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable
from statistics import mean

from harness.cartwright import KEYWORDS_ONLY, Cartwright
from harness.options import Options
from harness.report import Row, not_run
from harness.services import OPENSEARCH, scratch_index
from harness.tables import read_table, write_table

TARGET = 0.39


def discounted_gain(gains: Iterable[float]) -> float:
    return sum(gain / math.log2(rank + 1) for rank, gain in zip(range(1, 11), gains, strict=False))


def ndcg(ranking: list[str], gains: dict[str, float]) -> float:
    ideal = discounted_gain(sorted(gains.values(), reverse=True))
    return discounted_gain(gains.get(product, 0) for product in ranking) / ideal if ideal else 0


async def run(options: Options) -> AsyncIterator[Row]:
    source = options.data / "relevance-homedepot"
    judged: dict[str, dict[str, float]] = defaultdict(dict)
    for row in read_table(source / "judgments.tsv", options.quality_rows):
        judged[row["query"]][row["id"]] = float(row["grade"]) - 1
    products = [(row["id"], row["title"], 10) for row in read_table(source / "products.csv")]
    if options.quality_rows:
        products = [product for product in products if any(product[0] in gains for gains in judged.values())]
    catalog = write_table(options.work / "homedepot.csv", ["id", "title", "price"], products)
    queries = options.work / "homedepot-queries.txt"
    queries.write_text("\n".join(judged) + "\n", encoding="utf-8")

    async def score(cartwright: Cartwright) -> float:
        await cartwright.load(catalog)
        answers = await cartwright.json_lines("search", "--queries", queries, "--json", "--limit", "10")
        rankings = ([item["source_id"] for item in answer["items"]] for answer in answers)
        return mean(ndcg(ranking, gains) for ranking, gains in zip(rankings, judged.values(), strict=True))

    work = f"nDCG@10, {len(judged):,} searches of {len(products):,} products"
    keywords = Cartwright(options, KEYWORDS_ONLY)
    yield Row(f"{work}, keywords only", f"{await score(keywords):.4f}")
    if not options.keywords_only:
        hybrid = await score(keywords.on_same_data({}))
        yield Row(f"{work}, hybrid", f"{hybrid:.4f}", f"at least {TARGET}", hybrid >= TARGET)

    work += f", {'keywords only' if options.keywords_only else 'hybrid'}, on OpenSearch"
    if url := os.environ.get(OPENSEARCH):
        async with scratch_index(url) as index:
            settings = {"SEARCH__OPENSEARCH_URL": url, "SEARCH__INDEX_NAME": index}
            figure = await score(keywords.on_same_data(settings | (KEYWORDS_ONLY if options.keywords_only else {})))
        yield Row(work, f"{figure:.4f}")
    else:
        yield not_run(work, OPENSEARCH)
