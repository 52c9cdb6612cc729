"""The turn, written with the OpenAI Agents SDK."""

from collections.abc import AsyncIterator

import orjson
from agents import Agent, FunctionTool, OpenAIChatCompletionsModel, Runner, StopAtTools, set_tracing_disabled
from agents.tool_context import ToolContext
from openai import AsyncOpenAI

from .job import Job, Json, Stage, Turn


async def call_tool(context: ToolContext[Turn], arguments: str) -> str:
    """The script calls only one tool that does not end its run."""
    return context.context.search(orjson.loads(arguments)) if context.tool_name == "item_search" else arguments


class Peer:
    def __init__(self, job: Job) -> None:
        set_tracing_disabled(True)
        model = OpenAIChatCompletionsModel("scripted", AsyncOpenAI(base_url=job.model_url, api_key="none"))

        def agent(stage: Stage, last_tool: str) -> Agent[Turn]:
            return Agent(
                name=last_tool,
                model=model,
                instructions=stage.prompt,
                tools=[
                    FunctionTool(name, tool["description"], tool["parameters"], call_tool, strict_json_schema=False)
                    for name, tool in stage.tools.items()
                ],
                tool_use_behavior=StopAtTools(stop_at_tool_names=[last_tool]),
            )

        self.planner, self.main = agent(job.planner, "planner"), agent(job.main, "shopping_summary")

    async def run(self, turn: Turn) -> AsyncIterator[None]:
        planning = Runner.run_streamed(self.planner, turn.text, context=turn)
        async for _ in planning.stream_events():
            pass
        found = turn.run_plan(orjson.loads(planning.final_output))
        yield
        history = [message for stored in turn.store.history(turn.thread_id) for message in orjson.loads(stored)]
        messages: Json = [*history, {"role": "user", "content": turn.text}, {"role": "user", "content": found}]
        answering = Runner.run_streamed(self.main, messages, context=turn)
        async for event in answering.stream_events():
            if event.type == "raw_response_event" and event.data.type == "response.function_call_arguments.delta":
                turn.hear(event.data.delta)
            yield
        turn.finish(orjson.loads(answering.final_output), orjson.dumps(answering.to_input_list()[len(history) :]))
        yield
