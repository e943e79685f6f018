"""A booking agent on the official SDK for A2A 1.0. It prints its URL, then each cancel."""

import asyncio
import socket

import uvicorn
from a2a.helpers import new_task_from_user_message
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, Part, TaskState
from starlette.applications import Starlette


class Booking(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.message
        task = context.current_task or new_task_from_user_message(context.message)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        if not context.current_task:
            await event_queue.enqueue_event(task)
            await updater.requires_input(updater.new_agent_message([Part(text="Which city?")]))
            return
        city = context.get_user_input()
        progress = updater.new_agent_message([Part(text=f"Looking in {city}")])
        await updater.update_status(TaskState.TASK_STATE_WORKING, progress)
        if city == "nowhere":
            await asyncio.Event().wait()
        await updater.add_artifact([Part(text="Booked ")], artifact_id="booking")
        await updater.add_artifact([Part(text=city)], artifact_id="booking", append=True)
        await updater.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        print("canceled", flush=True)
        await TaskUpdater(event_queue, context.task_id or "", context.context_id or "").cancel()


listener = socket.create_server(("127.0.0.1", 0))
url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
card = AgentCard(
    name="Booking",
    supported_interfaces=[AgentInterface(url=url, protocol_binding="JSONRPC", protocol_version="1.0")],
    capabilities=AgentCapabilities(streaming=True),
)
handler = DefaultRequestHandler(Booking(), InMemoryTaskStore(), card)
app = Starlette(routes=create_agent_card_routes(card) + create_jsonrpc_routes(handler, "/"))
print(url, flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
