"""The turn, written with pydantic-ai."""

from collections.abc import AsyncIterator

import pydantic_ai
from pydantic_ai import Agent, RunContext, StructuredDict, Tool, ToolOutput
from pydantic_ai.messages import ModelMessagesTypeAdapter, PartDeltaEvent, ToolCallPartDelta
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from .job import Job, Json, Stage, Turn


async def search(context: RunContext[Turn], /, **arguments: Json) -> str:
    """The script calls only one tool that does not end its run."""
    return context.deps.search(arguments)


async def pieces(agent: Agent[Turn, Json], turn: Turn, prompt: str, history: Json, results: list[Json]) -> AsyncIterator[str]:
    """Streams a run's tool arguments, then adds its result to `results`."""
    async with agent.iter(prompt, deps=turn, message_history=history) as run:
        async for node in run:
            if Agent.is_model_request_node(node):
                async with node.stream(run.ctx) as events:
                    async for event in events:
                        if isinstance(event, PartDeltaEvent) and isinstance(event.delta, ToolCallPartDelta):
                            yield str(event.delta.args_delta or "")
        results.append(run.result)


class Peer:
    def __init__(self, job: Job) -> None:
        pydantic_ai.BANNER_ENABLED = False
        Agent.instrument_all(False)
        model = OpenAIChatModel("scripted", provider=OpenAIProvider(base_url=job.model_url, api_key="none"))

        def agent(stage: Stage, last_tool: str) -> Agent[Turn, Json]:
            last = stage.tools[last_tool]
            output = ToolOutput(StructuredDict(last["parameters"]), name=last_tool, description=last["description"], strict=False)
            tools: list[Tool[Turn]] = [
                Tool.from_schema(search, name, tool["description"], tool["parameters"], takes_ctx=True, strict=False)
                for name, tool in stage.tools.items()
                if name != last_tool
            ]
            return Agent(model, instructions=stage.prompt, deps_type=Turn, tools=tools, output_type=output)

        self.planner, self.main = agent(job.planner, "planner"), agent(job.main, "shopping_summary")

    async def run(self, turn: Turn) -> AsyncIterator[None]:
        results: list[Json] = []
        async for _ in pieces(self.planner, turn, turn.text, None, results):
            pass
        found = turn.run_plan(results.pop().output)
        yield
        stored = turn.store.history(turn.thread_id)
        history = [message for messages in stored for message in ModelMessagesTypeAdapter.validate_json(messages)]
        async for piece in pieces(self.main, turn, f"{turn.text}\n{found}", history, results):
            turn.hear(piece)
            yield
        turn.finish(results[0].output, results[0].new_messages_json())
        yield
