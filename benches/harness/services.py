"""Scratch space on the optional OpenSearch and PostgreSQL servers, removed after use."""

import secrets
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from urllib.parse import urlsplit

import psycopg

from .http import Client

OPENSEARCH = "CARTWRIGHT_TEST_OPENSEARCH"
POSTGRES = "CARTWRIGHT_TEST_POSTGRES"


def scratch_name() -> str:
    return f"bench_{secrets.token_hex(6)}"


@asynccontextmanager
async def scratch_index(url: str) -> AsyncIterator[str]:
    name, client = scratch_name(), Client(url)
    try:
        yield name
    finally:
        for index in await client.json("GET", f"/{name}*"):
            await client.send("DELETE", f"/{index}")
        client.close()


@contextmanager
def scratch_database(url: str) -> Iterator[str]:
    name = scratch_name()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(url)._replace(path=f"/{name}").geturl()
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
