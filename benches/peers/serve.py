"""Serves one peer with uvicorn: `python -m peers.serve MODULE JOB_FILE PORT`.

A module's `Peer.run` yields whenever its turn may have new events.
"""

import importlib
import sys
import uuid
from collections.abc import AsyncIterator
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from .job import Job, Store, Turn


def main(module: str, job_file: str, port: str) -> None:
    job = Job.read(Path(job_file))
    store = Store(Path(f"{module}.sqlite"), job.products)
    peer = importlib.import_module(f"peers.{module}").Peer(job)

    async def events(turn: Turn) -> AsyncIterator[bytes]:
        async for _ in peer.run(turn):
            if turn.events:
                due, turn.events = turn.events, []
                yield b"".join(due)

    async def take_turn(request: Request) -> Response:
        body = await request.json()
        turn = Turn(store, body.get("thread_id") or uuid.uuid4().hex, body["text"])
        return StreamingResponse(events(turn), media_type="text/event-stream")

    app = Starlette(routes=[Route("/turns", take_turn, methods=["POST"]), Route("/readyz", lambda _: Response())])
    uvicorn.run(app, port=int(port), loop="uvloop", http="httptools", log_level="warning", timeout_keep_alive=60)


if __name__ == "__main__":
    main(*sys.argv[1:])
