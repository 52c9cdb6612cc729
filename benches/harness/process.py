"""Runs commands and servers, and reads what they use from Linux's own accounts."""

import asyncio
import os
import socket
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from .http import PATIENCE_SECS, Client, Failure

Command = Sequence[str | Path]


async def output_of(command: Command, folder: Path, environment: Mapping[str, str] | None = None) -> bytes:
    pipe = asyncio.subprocess.PIPE
    child = await asyncio.create_subprocess_exec(*command, cwd=folder, env=environment, stdout=pipe, stderr=pipe)
    output, errors = await child.communicate()
    if child.returncode:
        raise Failure(f"{' '.join(map(str, command))}: {errors[-500:].decode(errors='replace')}")
    return output


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@dataclass
class Server:
    pid: int
    url: str
    seconds_to_ready: float = 0
    clients: list[Client] = field(default_factory=list)

    def client(self, token: str = "") -> Client:
        """It is closed when the server stops."""
        self.clients.append(Client(self.url, token))
        return self.clients[-1]

    def cpu_seconds(self) -> float:
        """User and system time of all threads. This is clock_getcpuclockid, which is finer than /proc's 10 ms."""
        return time.clock_gettime(~self.pid << 3 | 2)

    def memory(self, kind: str) -> int:
        """Bytes of `VmHWM` (peak resident, mapped files included), `VmRSS` or `RssAnon`."""
        lines = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(f"{kind}:")) * 1024

    def open_files(self) -> int:
        return len(os.listdir(f"/proc/{self.pid}/fd"))


@asynccontextmanager
async def serving(command: Command, port: int, log: Path, environment: Mapping[str, str] | None = None) -> AsyncIterator[Server]:
    """Yields once /readyz answers."""
    started = time.perf_counter()
    with log.open("ab") as output:
        child = await asyncio.create_subprocess_exec(*command, cwd=log.parent, env=environment, stdout=output, stderr=output)
    server = Server(child.pid, f"http://127.0.0.1:{port}")
    try:
        probe = server.client()
        while not server.seconds_to_ready:
            try:
                await probe.send("GET", "/readyz")
                server.seconds_to_ready = time.perf_counter() - started
            except (OSError, Failure) as error:
                if child.returncode is not None or time.perf_counter() - started > PATIENCE_SECS:
                    raise Failure(f"the server did not start: {log.read_text()[-500:]}") from error
                await asyncio.sleep(0.01)
        yield server
    finally:
        for client in server.clients:
            client.close()
        if child.returncode is None:
            child.terminate()
            try:
                await asyncio.wait_for(child.wait(), 30)
            except TimeoutError:
                child.kill()
                await child.wait()
