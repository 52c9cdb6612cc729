"""A bare HTTP/1.1 client and server. They share the cores with what they measure, so they do very little."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, cast
from urllib.parse import urlencode, urlsplit

import httptools
import orjson

Json = Any
PATIENCE_SECS = 600


class Failure(Exception):
    """What is being measured did not do the work, so there is no figure."""


class Response(asyncio.Protocol):
    """Reads the responses of one connection, one at a time."""

    def __init__(self) -> None:
        self.parser = httptools.HttpResponseParser(self)
        self.pieces: list[bytes] = []
        self.complete: asyncio.Future[int] = asyncio.Future()

    def data_received(self, data: bytes) -> None:
        self.parser.feed_data(data)

    def on_body(self, body: bytes) -> None:
        self.pieces.append(body)

    def on_message_complete(self) -> None:
        if not self.complete.done():
            self.complete.set_result(self.parser.get_status_code())

    def connection_lost(self, exc: Exception | None) -> None:
        if not self.complete.done():
            self.complete.set_exception(Failure("the connection closed before its response ended"))


class Client:
    """One kept-alive connection, opened on first use."""

    def __init__(self, url: str, token: str = "") -> None:
        self.address = urlsplit(url)
        self.token = token
        self.link: tuple[asyncio.Transport, Response] | None = None

    async def send(self, method: str, path: str, body: Json = None, headers: str = "") -> bytes:
        """`body` is bytes or a JSON value. A status outside 2xx is a Failure."""
        if self.link is None or self.link[0].is_closing():
            host, port = self.address.hostname or "", self.address.port or 80
            self.link = await asyncio.get_running_loop().create_connection(Response, host, port)
        transport, response = self.link
        content = b"" if body is None else body if isinstance(body, bytes) else orjson.dumps(body)
        head = f"{method} {path} HTTP/1.1\r\nHost: {self.address.netloc}\r\nContent-Length: {len(content)}\r\n{headers}"
        head += "Content-Type: application/json\r\n" if content else ""
        head += f"Authorization: Bearer {self.token}\r\n" if self.token else ""
        response.pieces, response.complete = [], asyncio.Future()
        transport.write(head.encode() + b"\r\n" + content)
        async with asyncio.timeout(PATIENCE_SECS):
            status = await response.complete
        answer = b"".join(response.pieces)
        if not 200 <= status < 300:
            raise Failure(f"{method} {path}: {status} {answer[:300].decode(errors='replace')}")
        return answer

    async def json(self, method: str, path: str, body: Json = None) -> Json:
        return orjson.loads(await self.send(method, path, body))

    def close(self) -> None:
        if self.link:
            self.link[0].close()


def search_path(query: str, **parameters: object) -> str:
    return "/v1/products?" + urlencode({"q": query, "limit": 10, **parameters})


Handler = Callable[[Json, asyncio.Transport], None]


class Request(asyncio.Protocol):
    """Hands each request's JSON body to a handler, which writes the response."""

    def __init__(self, handler: Handler) -> None:
        self.handler = handler
        self.parser = httptools.HttpRequestParser(self)
        self.pieces: list[bytes] = []

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self.parser.feed_data(data)

    def on_body(self, body: bytes) -> None:
        self.pieces.append(body)

    def on_message_complete(self) -> None:
        body, self.pieces = b"".join(self.pieces), []
        self.handler(orjson.loads(body), self.transport)


@asynccontextmanager
async def provider(handler: Handler) -> AsyncIterator[str]:
    """Serves `handler` on loopback, and yields its base URL."""
    server = await asyncio.get_running_loop().create_server(lambda: Request(handler), "127.0.0.1", 0, backlog=4096)
    try:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
    finally:
        server.close()
