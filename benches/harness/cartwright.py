"""The binary under test, with a data folder of its own and the rate limits lifted."""

import os
import secrets
import tempfile
import time
from contextlib import AbstractAsyncContextManager
from pathlib import Path

import orjson

from .http import Client, Json
from .options import Options
from .process import Server, free_port, output_of, serving

ADMIN_KEY = secrets.token_hex(16)
KEYWORDS_ONLY = {"EMBEDDING__MODEL": "off"}
LIFTED = ["TURNS_PER_MINUTE", "GUESTS_PER_MINUTE", "REQUESTS_PER_MINUTE", "DAILY_TOKENS", "DAILY_COST"]
Settings = dict[str, str]


class Cartwright:
    """Settings are named as in the environment, without `CARTWRIGHT_`."""

    def __init__(self, options: Options, settings: Settings, folder: Path | None = None) -> None:
        self.options = options
        self.settings = settings
        self.folder = folder or Path(tempfile.mkdtemp(dir=options.work))

    def on_same_data(self, settings: Settings) -> "Cartwright":
        return Cartwright(self.options, settings, self.folder)

    def environment(self, more: Settings) -> dict[str, str]:
        settings = {"DATA_DIR": str(self.folder / "data"), "ADMIN_KEY": ADMIN_KEY} | {f"LIMITS__{name}": "0" for name in LIFTED}
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("CARTWRIGHT_")}
        return inherited | {f"CARTWRIGHT_{name}": value for name, value in (settings | self.settings | more).items()}

    async def run(self, *arguments: str | Path) -> bytes:
        return await output_of([self.options.binary, *arguments], self.folder, self.environment({}))

    async def json_lines(self, *arguments: str | Path) -> list[Json]:
        return [orjson.loads(line) for line in (await self.run(*arguments)).splitlines()]

    async def timed(self, *arguments: str | Path) -> float:
        started = time.perf_counter()
        await self.run(*arguments)
        return time.perf_counter() - started

    async def load(self, file: Path, shop: str = "default") -> float:
        """Imports a file whose prices are in US dollars, and returns the seconds taken."""
        return await self.timed("import", file, "--shop", shop, "--currency", "USD")

    def serve(self, model_url: str = "") -> AbstractAsyncContextManager[Server]:
        port = free_port()
        model = {"MODEL__NAME": "scripted", "MODEL__BASE_URL": model_url} if model_url else {}
        environment = self.environment({"LISTEN": f"127.0.0.1:{port}"} | model)
        return serving([self.options.binary, "serve"], port, self.folder / "server.log", environment)


async def new_guest(client: Client) -> Client:
    """Makes the client a new shopper."""
    client.token = (await client.json("POST", "/v1/guests"))["token"]
    return client
