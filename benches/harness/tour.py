"""One visit to every HTTP route, in an order that gives each something to work on."""

import asyncio
import re
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote

import orjson

from .cartwright import ADMIN_KEY
from .http import Client, Failure, Json
from .process import Server
from .scripted_model import ASK, NEED, ORDER, REMEMBER
from .turns import checked, open_sockets

PUBLIC_PAGES = ["/", "/admin", "/docs", "/widget.js", "/openapi.json", "/.well-known/ucp", "/healthz", "/readyz", "/v1/site"]
ADMIN_VIEWS = ["shops", "turns", "stats", "misses", "orders"]
ADDRESS = {
    "name": "A. Shopper",
    "line1": "1 Main St",
    "city": "Springfield",
    "region": "IL",
    "postal_code": "62701",
    "country": "US",
}
STREAMS = "Accept: application/json, text/event-stream\r\n"
UPLOAD = b"id,title,price\nextra,Galvanized Watering Can,12.50\n"


class Tour:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.shopper, self.admin = server.client(), server.client(ADMIN_KEY)
        self.times: dict[str, list[float]] = defaultdict(list)

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.times[name].append(time.perf_counter() - started)

    async def fetch(self, route: str, value: str = "", body: Json = None, headers: str = "") -> bytes:
        """`route` is "METHOD PATH [REMARK]", and `value` fills the braces in its path."""
        method, path, *_ = route.split()
        client: Client = self.admin if path.startswith(("/v1/admin", "/metrics")) else self.shopper
        path = re.sub(r"\{\w+\}", quote(value, safe=""), path)
        with self.timing(route):
            return await client.send(method, path, body, headers)

    async def call(self, route: str, value: str = "", body: Json = None) -> Json:
        return orjson.loads(await self.fetch(route, value, body) or b"null")

    async def visit(self, query: str) -> None:
        self.shopper.token = (await self.call("POST /v1/guests"))["token"]
        await self.pages()
        await self.catalog(query)
        task = await self.call("POST /v1/tasks?wait=true", body={"text": NEED + query})
        if checked(task["result"])["items"]:
            await self.order(task["thread_id"])
        await self.questions()
        await self.protocols(query)
        await self.operator(task["task_id"])
        await self.records(task)

    async def pages(self) -> None:
        for path in PUBLIC_PAGES:
            for asset in re.findall(rb'(?:src|href)="[./]*assets/([^"?]+)', await self.fetch(f"GET {path}")):
                await self.fetch("GET /assets/{name}", asset.decode())

    async def catalog(self, query: str) -> None:
        await self.call("GET /v1/products?sort=price_asc")
        await self.call("GET /v1/products?q={query}&sort=price_asc", query)
        for product in (await self.call("GET /v1/products?q={query}", query))["items"][:1]:
            await self.call("GET /v1/products/{id}", product["id"])
            await self.mcp("lookup_catalog", {"ids": [product["id"]]})
            await self.mcp("get_product", {"id": product["id"]})
            await self.call("PATCH /v1/admin/products/{id}", product["id"], {"quantity": 1000})

    async def order(self, thread_id: str) -> None:
        await self.call("POST /v1/tasks?wait=true (an order)", body={"text": ORDER, "thread_id": thread_id})
        events = (await self.call("GET /v1/threads/{id}", thread_id))["tasks"][-1]["events"]
        proposals = [event["id"] for event in events if event["type"] == "confirmation"]
        if not proposals:
            raise Failure(f"no order was proposed: {events}")
        await self.call("GET /v1/confirmations/{id}", proposals[0])
        quote_hash = (await self.call("PATCH /v1/confirmations/{id}", proposals[0], {"address": ADDRESS}))["quote_hash"]
        order = (await self.call("POST /v1/confirmations/{id}", proposals[0], {"approve": True, "quote_hash": quote_hash}))[
            "order"
        ]
        await self.call("GET /v1/orders")
        await self.call("GET /v1/orders/{id}", order["id"])
        await self.call("PATCH /v1/admin/orders/{id}", order["id"], {"status": "confirmed"})

    async def questions(self) -> None:
        for action, body in [("answer", {"text": "The kitchen"}), ("cancel", None)]:
            task_id = (await self.call("POST /v1/tasks", body={"text": ASK}))["task_id"]
            while (await self.call("GET /v1/tasks/{id}", task_id))["status"] in ("queued", "running"):
                await asyncio.sleep(0.002)
            await self.call(f"POST /v1/tasks/{{id}}/{action}", task_id, body)
            await self.shopper.send("GET", f"/v1/tasks/{task_id}/events")

    async def mcp(self, tool: str, catalog: Json) -> None:
        arguments = {"meta": {"ucp-agent": {"profile": f"{self.server.url}/.well-known/ucp"}}, "catalog": catalog}
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
        answer = await self.fetch(f"POST /mcp ({tool})", body=request, headers=STREAMS)
        if b'"result"' not in answer or b'"isError":true' in answer:
            raise Failure(f"{tool}: {answer[:300]!r}")

    async def protocols(self, query: str) -> None:
        await self.mcp("search_catalog", {"query": query})
        message = {"id": str(uuid.uuid4()), "role": "user", "content": NEED + query}
        run = {"threadId": str(uuid.uuid4()), "runId": str(uuid.uuid4()), "messages": [message], "tools": [], "context": []}
        if b"RUN_FINISHED" not in (answer := await self.fetch("POST /ag-ui (a turn)", body=run, headers=STREAMS)):
            raise Failure(f"/ag-ui: {answer[-300:]!r}")
        with self.timing("GET /v1/ws (a new guest, a socket and a turn)"):
            async with open_sockets(self.server, 1) as [socket]:
                checked((await socket.turn(query)).result)

    async def operator(self, task_id: str) -> None:
        for view in ADMIN_VIEWS:
            await self.call(f"GET /v1/admin/{view}")
        await self.call("GET /v1/admin/turns?stop_reason=deadline")
        await self.call("GET /v1/admin/turns/{id}", task_id)
        await self.fetch("GET /metrics")
        upload = "POST /v1/admin/imports?shop=extra&filename=a.csv&currency=USD"
        await self.call(f"{upload}&preview=true", body=UPLOAD)
        with self.timing("An uploaded import of one product, until done"):
            started = await self.call(upload, body=UPLOAD)
            while (state := await self.call("GET /v1/admin/imports/{id}", started["id"]))["state"] == "running":
                await asyncio.sleep(0.002)
        if state["state"] != "done":
            raise Failure(f"an upload failed: {state}")
        found = (await self.shopper.json("GET", "/v1/products?q=galvanized+watering+can"))["items"]
        for product in (product for product in found if product["shop"] == "extra"):
            await self.call("DELETE /v1/admin/products/{id}", product["id"])

    async def records(self, task: Json) -> None:
        await self.fetch("GET /v1/tasks/{id}/events", task["task_id"])
        await self.call("GET /v1/threads")
        await self.call("DELETE /v1/threads/{id}", task["thread_id"])
        await self.shopper.send("POST", "/v1/tasks?wait=true", {"text": REMEMBER})
        for preference in (await self.call("GET /v1/preferences"))["preferences"]:
            await self.call("DELETE /v1/preferences/{id}", preference["id"])
        await self.call("DELETE /v1/me")

    async def routes_left_out(self) -> list[str]:
        """Those in the server's OpenAPI document that no visit has timed."""

        def shape(route: str) -> str:
            return re.sub(r"\{\w+\}", "{}", " ".join(route.split("?")[0].split()[:2]))

        paths = (await self.admin.json("GET", "/openapi.json"))["paths"]
        described = (
            f"{method.upper()} {path}" for path, methods in paths.items() for method in methods if method != "parameters"
        )
        return [route for route in described if shape(route) not in set(map(shape, self.times))]
