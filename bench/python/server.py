"""Serves the LangGraph agent through the Python A2A SDK, all in memory: `server.py HOST:PORT`."""

import sys

import uvicorn
from a2a.helpers import new_task_from_user_message, new_text_part
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface
from a2a.utils.errors import UnsupportedOperationError
from agent import build_agent
from langgraph.checkpoint.memory import InMemorySaver
from starlette.applications import Starlette


class Executor(AgentExecutor):
    def __init__(self) -> None:
        self.agent = build_agent(rounds=1, result_bytes=0, saver=InMemorySaver())

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.message
        task = new_task_from_user_message(context.message)
        await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        await updater.start_work()
        state = await self.agent.ainvoke(
            {"messages": [("user", context.get_user_input())]}, {"configurable": {"thread_id": task.context_id}}
        )
        await updater.add_artifact([new_text_part(str(state["messages"][-1].text))])
        await updater.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        raise UnsupportedOperationError


if __name__ == "__main__":
    host, _, port = sys.argv[1].rpartition(":")
    card = AgentCard(
        name="counter",
        capabilities=AgentCapabilities(streaming=True),
        supported_interfaces=[
            AgentInterface(url=f"http://{sys.argv[1]}/", protocol_binding="JSONRPC", protocol_version="1.0")
        ],
    )
    handler = DefaultRequestHandler(Executor(), InMemoryTaskStore(), card)
    app = Starlette(routes=[*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/")])
    uvicorn.run(app, host=host, port=int(port), loop="uvloop", http="httptools", log_level="warning")
