"""Writes the same made products in each format that an import reads."""

from collections.abc import Callable
from pathlib import Path
from xml.sax.saxutils import escape

import openpyxl
import orjson

from .catalog import COLUMNS, Product, cells, record, write_catalog
from .http import Json
from .tables import write_table

Products = list[Product]


def write_records(file: Path, records: list[dict[str, Json]]) -> Path:
    return write_table(file, list(records[0]), (list(fields.values()) for fields in records))


def description(product: Product) -> str:
    return f"<p>{product.title}, by <b>{product.brand}</b>.</p>"


def xlsx(file: Path, products: Products) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in [COLUMNS, *map(cells, products)]:
        sheet.append(row)
    book.save(file)


def shopify_row(product: Product) -> dict[str, Json]:
    return {
        "Handle": product.id,
        "Title": product.title,
        "Body (HTML)": description(product),
        "Vendor": product.brand,
        "Type": product.category,
        "Published": "TRUE",
        "Option1 Name": "Title",
        "Option1 Value": "Default Title",
        "Variant SKU": product.model,
        "Variant Price": product.price,
    }


def shopify_product(number: int, product: Product) -> Json:
    variant = {"id": number, "title": "Default Title", "sku": product.model, "price": f"{product.price:.2f}", "available": True}
    return {
        "id": number,
        "handle": product.id,
        "title": product.title,
        "body_html": description(product),
        "vendor": product.brand,
        "product_type": product.category,
        "variants": [variant],
    }


def shopify_json(file: Path, products: Products) -> None:
    file.write_bytes(orjson.dumps({"products": [shopify_product(*numbered) for numbered in enumerate(products, 1)]}))


def woocommerce_row(product: Product) -> dict[str, Json]:
    return {
        "ID": product.id[1:],
        "Type": "simple",
        "SKU": product.model,
        "Name": product.title,
        "Published": 1,
        "Visibility in catalog": "visible",
        "Description": description(product),
        "In stock?": 1,
        "Sale price": "",
        "Regular price": product.price,
        "Categories": product.category,
    }


def merchant_item(product: Product) -> dict[str, Json]:
    return {
        "id": product.id,
        "title": product.title,
        "link": product.link,
        "image_link": f"{product.link}.jpg",
        "availability": "in stock",
        "price": f"{product.price:.2f} USD",
        "brand": product.brand,
        "mpn": product.model,
        "product_type": product.category,
    }


def merchant_xml(file: Path, products: Products) -> None:
    items = (
        "".join(f"<g:{name}>{escape(value)}</g:{name}>" for name, value in item.items()) for item in map(merchant_item, products)
    )
    body = "".join(f"<item>{item}</item>\n" for item in items)
    file.write_text(f'<rss xmlns:g="http://base.google.com/ns/1.0" version="2.0"><channel>\n{body}</channel></rss>')


# Each format's file name and writer.
FORMATS: dict[str, tuple[str, Callable[[Path, Products], object]]] = {
    "CSV": ("plain.csv", write_catalog),
    "TSV": ("plain.tsv", write_catalog),
    "XLSX": ("plain.xlsx", xlsx),
    "JSON": ("plain.json", lambda file, products: file.write_bytes(orjson.dumps(list(map(record, products))))),
    "JSON Lines": ("plain.jsonl", lambda file, products: file.write_bytes(b"\n".join(map(orjson.dumps, map(record, products))))),
    "Shopify CSV": ("shopify.csv", lambda file, products: write_records(file, list(map(shopify_row, products)))),
    "Shopify JSON": ("products.json", shopify_json),
    "WooCommerce CSV": ("woocommerce.csv", lambda file, products: write_records(file, list(map(woocommerce_row, products)))),
    "Google Merchant XML": ("feed.xml", merchant_xml),
    "Google Merchant TSV": ("feed.tsv", lambda file, products: write_records(file, list(map(merchant_item, products)))),
}
