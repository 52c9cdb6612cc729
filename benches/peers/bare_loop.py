"""The OpenAI SDK alone, with three canned tools and no server: `python -m peers.bare_loop JOB_FILE SECONDS MESSAGE`.

Prints the CPU seconds that a turn takes after a warm-up.
"""

import sys
import time
from pathlib import Path

import orjson
from openai import OpenAI

from .job import CARDS, Job, Json


def call_model(client: OpenAI, prompt: str, messages: list[Json], tools: list[Json]) -> Json:
    call: Json = {"type": "function", "function": {"arguments": ""}}
    offered: Json = [{"type": "function", "function": tool} for tool in tools]
    sent: Json = [{"role": "system", "content": prompt}, *messages]
    for chunk in client.chat.completions.create(model="scripted", messages=sent, tools=offered, stream=True):
        for delta in (chunk.choices[0].delta.tool_calls or []) if chunk.choices else []:
            if delta.function:
                call["function"]["arguments"] += delta.function.arguments or ""
                if delta.id:
                    call["id"], call["function"]["name"] = delta.id, delta.function.name
    return call


def main(job_file: str, seconds: str, message: str) -> None:
    job = Job.read(Path(job_file))
    client = OpenAI(base_url=job.model_url, api_key="none")
    canned = "\n".join(f"p{number} | {card['title']} | ${card['price']}" for number, card in enumerate(job.products[:CARDS], 1))
    main_tools = [job.main.tools["item_search"], job.main.tools["shopping_summary"]]

    def take_turn() -> None:
        messages: list[Json] = [{"role": "user", "content": message}]
        call = call_model(client, job.planner.prompt, messages, [job.planner.tools["planner"]])
        while call["function"]["name"] != "shopping_summary":
            messages += [
                {"role": "assistant", "tool_calls": [call]},
                {"role": "tool", "tool_call_id": call["id"], "content": canned},
            ]
            call = call_model(client, job.main.prompt, messages, main_tools)
        orjson.loads(call["function"]["arguments"])

    def cpu_per_turn(length: float) -> float:
        turns, end, cpu_before = 0, time.perf_counter() + length, time.process_time()
        while time.perf_counter() < end:
            take_turn()
            turns += 1
        return (time.process_time() - cpu_before) / turns

    cpu_per_turn(float(seconds) / 4)
    print(cpu_per_turn(float(seconds)))


if __name__ == "__main__":
    main(*sys.argv[1:])
