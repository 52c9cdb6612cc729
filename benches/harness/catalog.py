"""Makes a catalog of any size from real Home Depot titles. The same size always gives the same catalog."""

import random
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from .cartwright import Cartwright, Settings
from .options import Options
from .tables import read_table, write_table

VOCABULARY = 3_000
CATEGORIES = 200
# In a catalog of two shops, one product in this many is offered by both.
SHARED_EVERY = 50


class Product(NamedTuple):
    id: str
    base_title: str
    added_words: tuple[str, ...]
    model: str
    category: str
    price: float

    @property
    def title(self) -> str:
        return " ".join([*self.added_words[:1], self.base_title, *self.added_words[1:]])

    @property
    def brand(self) -> str:
        return (self.added_words or self.base_title.split())[0]

    @property
    def link(self) -> str:
        return f"https://shop.example/{self.id}"


def name_words(title: str) -> list[str]:
    """The last words before a title's qualifiers, which usually name the thing: "cordless hammer drill"."""
    head = re.split(r"[,(]| in (?=[A-Z])| with | for | - ", title)[0]
    return re.findall(r"(?<!\S)[a-z]{3,}(?!\S)", head.lower())[-3:]


def real_titles(data: Path) -> list[str]:
    """Only those that an import leaves as they are."""
    titles = (" ".join(row["title"].split()) for row in read_table(data / "relevance-homedepot/products.csv"))
    plain = [title for title in dict.fromkeys(titles) if title.isascii() and not re.search(r"[&<>|]", title)]
    random.Random(0).shuffle(plain)
    return plain


def make_products(data: Path, count: int) -> list[Product]:
    """The real titles first. When they run out they are used again, with a common word put before and another after."""
    titles, chance = real_titles(data)[:count], random.Random(1)
    words = Counter(word for title in titles for word in title.split() if len(word) > 3 and word.isalpha())
    vocabulary = [word for word, _ in words.most_common(VOCABULARY)]
    nouns = ["".join(name_words(title)[-1:]).title() for title in titles]
    categories = {noun for noun, _ in Counter(nouns).most_common(CATEGORIES)}
    products: list[Product] = []
    for number in range(count):
        base, price = number % len(titles), round(1 + chance.lognormvariate(3.7, 1.2), 2)
        added = tuple(chance.choices(vocabulary, k=2)) if number >= len(titles) else ()
        category = nouns[base] if nouns[base] in categories else ""
        products.append(Product(f"s{number}", titles[base], added, f"HD{number:07}", category, price))
    return products


def two_shops(products: list[Product]) -> dict[str, list[Product]]:
    """Deals the products to two shops. Some become the other shop's offer of the same thing, so grouping has work."""
    north, south = products[0::2], products[1::2]
    for at in range(0, len(south), SHARED_EVERY):
        south[at] = north[at]._replace(id=south[at].id, price=south[at].price)
    return {"north": north, "south": south}


def shoppers_queries(products: list[Product]) -> list[str]:
    """Distinct names of things that the catalog holds."""
    names = (name_words(product.base_title) for product in products[:20_000])
    return list(dict.fromkeys(" ".join(words) for words in names if len(words) == 3 and "and" not in words))


COLUMNS = ["id", "title", "brand", "model", "category", "price", "link"]


def cells(product: Product) -> list[object]:
    return [getattr(product, column) for column in COLUMNS]


def record(product: Product) -> dict[str, object]:
    return dict(zip(COLUMNS, cells(product), strict=True))


def write_catalog(file: Path, products: Iterable[Product]) -> Path:
    return write_table(file, COLUMNS, map(cells, products))


async def stocked(options: Options, settings: Settings, products: list[Product]) -> Cartwright:
    cartwright = Cartwright(options, settings)
    await cartwright.load(write_catalog(cartwright.folder / "catalog.csv", products))
    return cartwright
