"""Plays shoppers against a server, over server-sent events or a WebSocket, and checks that each turn did its work."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import aiohttp
import orjson

from .cartwright import new_guest
from .http import Client, Failure, Json
from .process import Server
from .report import duration
from .scripted_model import NEED, SUMMARY

TURN_PATIENCE_SECS = 60
TakeTurn = Callable[[Client, str], Awaitable[Json]]


def is_whole(result: Json) -> bool:
    """The scripted answer came through, not one that the server wrote in its place."""
    return result["type"] == "task_result" and not result.get("degraded") and result["text"] == SUMMARY


def checked(result: Json) -> Json:
    if not is_whole(result):
        raise Failure(f"a turn did not end with the scripted answer: {str(result | {'items': '...'})[:500]}")
    return result


def last_event(stream: bytes) -> Json:
    start = stream.rindex(b"\ndata:") + len(b"\ndata:")
    return orjson.loads(stream[start : stream.index(b"\n", start)])


async def streamed_turn(client: Client, query: str, thread_id: str | None = None) -> Json:
    turn = {"text": NEED + query} | ({"thread_id": thread_id} if thread_id else {})
    task = await client.json("POST", "/v1/tasks", turn)
    return checked(last_event(await client.send("GET", f"/v1/tasks/{task['task_id']}/events")))


async def shoppers(server: Server, count: int) -> list[Client]:
    return [await new_guest(server.client()) for _ in range(count)]


@dataclass
class Load:
    times: list[float] = field(default_factory=list)
    with_cards: int = 0
    seconds: float = 0
    cpu_seconds: float = 0

    @property
    def cpu_per_turn(self) -> float:
        return self.cpu_seconds / len(self.times)

    @property
    def per_second(self) -> float:
        return len(self.times) / self.seconds

    def __str__(self) -> str:
        return f"{self.per_second:,.0f} turns/s, {duration(self.cpu_per_turn)} of CPU each"


async def load(server: Server, clients: list[Client], queries: Iterator[str], seconds: float, take_turn: TakeTurn) -> Load:
    """Each client takes one turn after another until the time or the queries run out."""
    outcome, started, cpu_before = Load(), time.perf_counter(), server.cpu_seconds()

    async def shop(client: Client) -> None:
        while (began := time.perf_counter()) < started + seconds and (query := next(queries, None)):
            result = await take_turn(client, query)
            outcome.times.append(time.perf_counter() - began)
            outcome.with_cards += bool(result["items"])

    await asyncio.gather(*map(shop, clients))
    outcome.seconds, outcome.cpu_seconds = time.perf_counter() - started, server.cpu_seconds() - cpu_before
    return outcome


async def warm_load(
    server: Server, clients: list[Client], queries: Iterator[str], seconds: float, take_turn: TakeTurn = streamed_turn
) -> Load:
    await load(server, clients, queries, seconds / 4, take_turn)
    return await load(server, clients, queries, seconds, take_turn)


@dataclass
class SocketTurn:
    sent_at: float
    # When each type of event first came, in order of arrival.
    first_at: dict[str, float]
    result: Json

    def seconds_to(self, event_type: str) -> float:
        return self.first_at[event_type] - self.sent_at


class Socket:
    def __init__(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        self.socket = socket

    async def turn(self, query: str) -> SocketTurn:
        turn = SocketTurn(time.perf_counter(), {}, None)
        await self.socket.send_json({"type": "turn", "text": NEED + query})
        async with asyncio.timeout(TURN_PATIENCE_SECS):
            while not turn.first_at.keys() & {"task_result", "error"}:
                frame = await self.socket.receive_str()
                arrived, turn.result = time.perf_counter(), orjson.loads(frame)
                turn.first_at.setdefault(turn.result["type"], arrived)
        return turn


@asynccontextmanager
async def open_sockets(server: Server, count: int) -> AsyncIterator[list[Socket]]:
    """Each belongs to a new guest, and is ready for a turn."""
    client, sockets = Client(server.url), []
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        for _ in range(count):
            token = (await new_guest(client)).token
            socket = await session.ws_connect(f"{server.url}/v1/ws")
            await socket.send_json({"type": "auth", "token": token})
            if (answer := await socket.receive_json())["type"] != "ready":
                raise Failure(f"a socket was refused: {answer}")
            sockets.append(socket)
        client.close()
        yield [Socket(socket) for socket in sockets]
        await asyncio.gather(*(socket.close() for socket in sockets))
