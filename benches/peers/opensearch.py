"""OpenSearch, asked directly: one shard, merged to one segment, with no hit count."""

import orjson

from harness.catalog import Product, record
from harness.http import Client, Failure, Json

BULK_PRODUCTS = 5_000
SEARCHED = ["title", "brand", "category"]


async def fill(client: Client, index: str, products: list[Product]) -> None:
    settings = {"number_of_shards": 1, "number_of_replicas": 0, "refresh_interval": -1, "translog.durability": "async"}
    fields = {name: {"type": "text", "analyzer": "english", "copy_to": "words", "index": False} for name in SEARCHED}
    mappings = {"dynamic": False, "properties": fields | {"words": {"type": "text", "analyzer": "english"}}}
    await client.send("PUT", f"/{index}", {"settings": settings, "mappings": mappings})
    for start in range(0, len(products), BULK_PRODUCTS):
        documents = map(record, products[start : start + BULK_PRODUCTS])
        body = b"".join(b'{"index":{}}\n%s\n' % orjson.dumps(document) for document in documents)
        if (await client.json("POST", f"/{index}/_bulk?filter_path=errors", body))["errors"]:
            raise Failure("OpenSearch refused some products")
    for step in ["_refresh", "_forcemerge?max_num_segments=1", "_refresh"]:
        await client.send("POST", f"/{index}/{step}")


def search_body(query: str) -> Json:
    return {"size": 10, "track_total_hits": False, "query": {"match": {"words": query}}}
