"""A booking agent on the official SDK for A2A 0.3. It prints its URL, then each cancel."""

import asyncio
import socket

import uvicorn
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.apps import A2AStarletteApplication
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, Part, TextPart
from a2a.utils import new_task


def say(text: str) -> list[Part]:
    return [Part(TextPart(text=text))]


class Booking(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        if task := context.current_task:
            await self.book(TaskUpdater(event_queue, task.id, task.context_id), context.get_user_input())
        elif context.message:
            task = new_task(context.message)
            await event_queue.enqueue_event(task)
            asker = TaskUpdater(event_queue, task.id, task.context_id)
            await asker.requires_input(asker.new_agent_message(say("Which city?")), final=True)

    async def book(self, updater: TaskUpdater, city: str) -> None:
        await updater.start_work(updater.new_agent_message(say(f"Looking in {city}")))
        if city == "nowhere":
            await asyncio.Event().wait()
        await updater.add_artifact(say("Booked "), artifact_id="booking")
        await updater.add_artifact(say(city), artifact_id="booking", append=True)
        await updater.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        print("canceled", flush=True)
        await TaskUpdater(event_queue, context.task_id or "", context.context_id or "").cancel()


listener = socket.create_server(("127.0.0.1", 0))
card = AgentCard(
    name="Booking",
    description="Books hotels.",
    url=f"http://127.0.0.1:{listener.getsockname()[1]}/",
    version="1",
    capabilities=AgentCapabilities(streaming=True),
    default_input_modes=["text/plain"],
    default_output_modes=["text/plain"],
    skills=[],
)
app = A2AStarletteApplication(card, DefaultRequestHandler(Booking(), InMemoryTaskStore())).build()
print(card.url, flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
