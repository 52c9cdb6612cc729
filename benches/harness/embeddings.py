"""Stands in for an /embeddings endpoint, since a million titles would take the real model most of an hour.

A made product's vector is the real MiniLM vector of its base title, mixed with those of its added words.
Any other text, such as a query, goes through the model itself.
"""

import asyncio
import base64
from collections.abc import Sequence

import numpy as np
import onnxruntime
import orjson
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Padding, Tokenizer

from .catalog import Product
from .http import Json

MODEL = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
WORD_WEIGHT = 0.3
BATCH = 64
Vectors = NDArray[np.float32]


def normalized(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32)


class MiniLm:
    def __init__(self) -> None:
        tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
        tokenizer.padding = Padding()
        self.tokenizer = tokenizer.compile()
        model = hf_hub_download(MODEL, "onnx/model_quantized.onnx")
        self.session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])

    def embed(self, texts: Sequence[str]) -> Vectors:
        vectors = np.empty((len(texts), DIMENSIONS), np.float32)
        # Texts of like length need little padding.
        order = sorted(range(len(texts)), key=lambda at: len(texts[at]))
        for start in range(0, len(order), BATCH):
            batch = order[start : start + BATCH]
            encoded = self.tokenizer.encode_batch([texts[at] for at in batch])
            ids, mask = np.array([text.ids for text in encoded]), np.array([text.attention_mask for text in encoded])
            tokens = self.session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})[0]
            vectors[batch] = normalized(np.einsum("btd,bt->bd", tokens, mask.astype(np.float32)))
        return vectors


class Embeddings:
    def __init__(self, products: list[Product]) -> None:
        self.model = MiniLm()
        parts = list(dict.fromkeys(part for product in products for part in (product.base_title, *product.added_words)))
        part_rows = {part: row for row, part in enumerate(parts)}
        # The last row stands for "no added word".
        table = np.vstack([self.model.embed(parts), np.zeros((1, DIMENSIONS), np.float32)])
        self.vectors = np.empty((len(products), DIMENSIONS), np.float32)
        for start in range(0, len(products), 10_000):
            batch = products[start : start + 10_000]
            bases = [part_rows[product.base_title] for product in batch]
            words = [[part_rows[word] for word in product.added_words] or [-1, -1] for product in batch]
            self.vectors[start : start + len(batch)] = normalized(table[bases] + WORD_WEIGHT * table[words].sum(axis=1))
        self.rows = {product.title: row for row, product in enumerate(products)}
        self.others: dict[str, Vectors] = {}

    def vector(self, text: str) -> Vectors:
        """The server sends a product as its title, then " | " and its category if it has one."""
        if (row := self.rows.get(text.partition(" | ")[0])) is not None:
            return np.asarray(self.vectors[row])
        if text not in self.others:
            self.others[text] = self.model.embed([text])[0]
        return self.others[text]

    def __call__(self, request: Json, transport: asyncio.Transport) -> None:
        encoded = (base64.b64encode(self.vector(text).tobytes()).decode() for text in request["input"])
        body = orjson.dumps({"data": [{"index": index, "embedding": vector} for index, vector in enumerate(encoded)]})
        transport.write(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
