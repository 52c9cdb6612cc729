"""An OpenAI-compatible model that follows a script. Every program under test gets the same replies from it.

To "I need X" it replies with a plan of one search, then one more item_search if asked to, then shopping_summary.
The three replies come in about 70 pieces. Each piece is an HTTP chunk, and a reply is written all at once.
"""

import asyncio
import re
import time
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count

import orjson

from .http import Json

NEED = "I need "
ORDER = "Order the first one"
ASK = "Ask me something"
REMEMBER = "I always avoid plastic"
# The plan and the main call for each of the other messages.
SIDE_SCRIPTS: dict[str, tuple[Json, str, Json]] = {
    ORDER: ({"tasks": ["place_order"]}, "create_order", {"items": [{"ref": "p1", "quantity": 1}]}),
    ASK: ({"tasks": ["chat"]}, "ask_user", {"question": "Which room is it for?", "closes_turn": False}),
    REMEMBER: (
        {"tasks": ["chat"], "remember": [{"text": "no plastic", "evidence": REMEMBER}]},
        "chat_fallback",
        {"message": "Noted."},
    ),
}
FIRST_SENTENCE = "These are the closest matches in the catalog."
SUMMARY = (
    f"{FIRST_SENTENCE} The first is the best fit for what you described, and I would start there. "
    "The others are worth a look if you want a different size or finish. Tell me your budget and I can narrow it down."
)
PIECE_CHARS = 7
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
LISTED_REF = re.compile(r"^(p\d+) \| ", re.MULTILINE)


def chunk(data: bytes) -> bytes:
    return b"%x\r\ndata: %s\n\n\r\n" % (len(data) + 8, data)


def completion_chunk(choices: Json, **more: Json) -> bytes:
    envelope = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
    return chunk(orjson.dumps(envelope | {"choices": choices} | more))


def call_chunk(call: Json, **delta: Json) -> bytes:
    return completion_chunk([{"index": 0, "delta": {**delta, "tool_calls": [{"index": 0, **call}]}, "finish_reason": None}])


@lru_cache(maxsize=100_000)
def piece(text: str) -> bytes:
    return call_chunk({"function": {"arguments": text}})


TAIL = (
    completion_chunk([{"index": 0, "delta": {}, "finish_reason": "tool_calls"}])
    + completion_chunk([], usage={"prompt_tokens": 1500, "completion_tokens": 50, "total_tokens": 1550})
    + chunk(b"[DONE]")
    + b"0\r\n\r\n"
)


def text_of(message: Json) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


def this_turn(messages: list[Json]) -> tuple[str, list[Json]]:
    """The shopper's last message, and the messages after it."""
    for at in reversed(range(len(messages))):
        if messages[at]["role"] == "user":
            for line in reversed(text_of(messages[at]).splitlines()):
                if line.startswith(NEED) or line in SIDE_SCRIPTS:
                    return line, messages[at + 1 :]
    raise ValueError("the request holds no message of the script")


@dataclass
class ScriptedModel:
    searches_again: bool = True
    delay_secs: float = 0
    # A pause after the answer's first sentence, so that the time to its first word can be told from the rest.
    pause_secs: float = 0
    first_sentence_at: float = 0
    calls: int = 0
    pieces: int = 0
    first_requests: dict[str, Json] = field(default_factory=dict)
    call_ids: "count[int]" = field(default_factory=count)

    def choose(self, request: Json) -> tuple[str, Json]:
        planning = len(request["tools"]) == 1
        self.first_requests.setdefault("planner" if planning else "main", request)
        said, since = this_turn(request["messages"])
        called = [call["function"] for message in since for call in message.get("tool_calls") or []]
        if said in SIDE_SCRIPTS:
            plan, tool, arguments = SIDE_SCRIPTS[said]
            if planning:
                return "planner", plan
            return ("chat_fallback", {"message": "Thanks."}) if called else (tool, arguments)
        query = said.removeprefix(NEED)
        if planning:
            return "planner", {"tasks": ["recommend"], "new_subject": True, "searches": [{"query": query}]}
        if self.searches_again and not any("min_price" in call["arguments"] for call in called):
            return "item_search", {"query": query.split(" ", 1)[-1], "min_price": 1}
        refs = next(filter(None, (LISTED_REF.findall(text_of(message)) for message in reversed(since))), [])
        items = [{"ref": ref, "reason": "A close match."} for ref in list(dict.fromkeys(refs))[:3]]
        return "shopping_summary", {"items": items, "summary": SUMMARY}

    def __call__(self, request: Json, transport: asyncio.Transport) -> None:
        if self.delay_secs:
            asyncio.get_running_loop().call_later(self.delay_secs, self.reply, request, transport)
        else:
            self.reply(request, transport)

    def reply(self, request: Json, transport: asyncio.Transport) -> None:
        def write(*parts: bytes) -> None:
            if not transport.is_closing():
                transport.write(b"".join(parts))

        tool, arguments = self.choose(request)
        text = orjson.dumps(arguments).decode()
        pieces = [piece(text[at : at + PIECE_CHARS]) for at in range(0, len(text), PIECE_CHARS)]
        self.calls += 1
        self.pieces += len(pieces)
        call = {"id": f"call_{next(self.call_ids)}", "type": "function", "function": {"name": tool, "arguments": ""}}
        opening = HEAD + call_chunk(call, role="assistant")
        if self.pause_secs and tool == "shopping_summary":
            # A sentence is known to have ended once the next has begun.
            cut = (text.index(FIRST_SENTENCE) + len(FIRST_SENTENCE) + 1) // PIECE_CHARS + 1
            self.first_sentence_at = time.perf_counter()
            write(opening, *pieces[:cut])
            asyncio.get_running_loop().call_later(self.pause_secs, write, b"".join(pieces[cut:]), TAIL)
        else:
            write(opening, *pieces, TAIL)
