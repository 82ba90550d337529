"""Long-term memory for Google's Agent Development Kit: a memory service, and a plugin that uses it unasked."""

from collections.abc import Mapping, Sequence
from typing import Any

from engrain.api.aio.twin import in_thread
from engrain.api.memory import Memory
from engrain.errors import InvalidInput
from engrain.extras import missing_extra
from engrain.integrations.adapting import AnyMemory, beneath, block_for, plain, store
from engrain.read.context.lines import line
from engrain.records import Hit
from engrain.text.block import inert
from engrain.text.passages import passages, sentences

try:
    from google.adk.agents.callback_context import CallbackContext
    from google.adk.agents.invocation_context import InvocationContext
    from google.adk.events import Event
    from google.adk.memory.base_memory_service import BaseMemoryService, SearchMemoryResponse
    from google.adk.memory.memory_entry import MemoryEntry
    from google.adk.models import LlmRequest
    from google.adk.plugins import BasePlugin
    from google.adk.sessions import Session
    from google.genai.types import Content, Part
except ImportError as error:
    raise missing_extra("The Google ADK integration", "adk") from error

__all__ = ["EngrainMemoryService", "EngrainPlugin"]


class EngrainMemoryService(BaseMemoryService):
    """A `memory_service` in which each user of each app has a scope. The options are those of `Memory.context`."""

    def __init__(self, memory: AnyMemory, **options: Any) -> None:
        self._memory, self.options = plain(memory), options

    def memory_of(self, app_name: str, user_id: str) -> Memory:
        """Returns that user's memory, to browse, export or erase."""
        return beneath(self._memory, ".adk", app_name, user_id)

    async def add_session_to_memory(self, session: Session) -> None:
        """Stores what is new of the session."""
        await self.add_events_to_memory(
            app_name=session.app_name, user_id=session.user_id, events=session.events, session_id=session.id
        )

    async def add_events_to_memory(
        self,
        *,
        app_name: str,
        user_id: str,
        events: Sequence[Event],
        session_id: str | None = None,
        custom_metadata: Mapping[str, object] | None = None,
    ) -> None:
        """Stores the text of the events that are new, without thoughts, tool calls or streamed parts."""
        messages = [
            {"id": event.id, "role": "user" if event.author == "user" else "assistant", "content": text}
            | {"at": event.timestamp, "metadata": custom_metadata}
            for event in events
            if (text := _text(event.content)) and not event.partial
        ]
        await store(self.memory_of(app_name, user_id), messages, session_id)

    async def add_memory(
        self,
        *,
        app_name: str,
        user_id: str,
        memories: Sequence[MemoryEntry],
        custom_metadata: Mapping[str, object] | None = None,
    ) -> None:
        """Remembers the text of each entry as a fact, under an id of Engrain's."""
        memory = self.memory_of(app_name, user_id)
        if not all(_text(entry.content).strip() for entry in memories):
            raise InvalidInput("A memory has no text, and only text can be remembered. Nothing was stored.")

        def remember() -> None:
            for entry in memories:
                metadata = {**(custom_metadata or {}), **entry.custom_metadata}
                memory.remember(_text(entry.content), at=entry.timestamp, metadata=metadata)

        await in_thread(remember)

    async def search_memory(self, *, app_name: str, user_id: str, query: str) -> SearchMemoryResponse:
        """Returns what a context for the query holds, best first: ADK puts all of it in the prompt."""
        context = await in_thread(lambda: self.memory_of(app_name, user_id).context(query, **self.options))
        return SearchMemoryResponse(memories=[_entry(hit, context.text) for hit in context.hits])

    async def delete_memory(self, *, app_name: str, user_id: str, memory_id: str | None = None) -> None:
        """Erases the memory of that id for good, with all that was derived from it."""
        if not memory_id:
            raise InvalidInput(
                "Give a memory_id. To erase a whole user, call memory_of(…).erase_scope(recursive=True)."
            )
        await in_thread(lambda: self.memory_of(app_name, user_id).erase(memory_id))


class EngrainPlugin(BasePlugin):
    """Puts what is relevant in front of each prompt and, unless `read_only`, stores each finished run.

    Unlike ADK's `PreloadMemoryTool` it knows the conversation, so it reads follow-ups and repeats nothing.
    """

    def __init__(self, service: EngrainMemoryService, *, read_only: bool = False) -> None:
        super().__init__(name="engrain")
        self._service, self._read_only = service, read_only

    async def before_model_callback(self, *, callback_context: CallbackContext, llm_request: LlmRequest) -> None:
        contents, prompt = llm_request.contents, _text(callback_context.user_content)
        # Tools' results and other agents' words have the user's role too.
        places = [number for number, each in enumerate(contents) if each.role == "user" and _text(each) == prompt]
        if not places:
            return
        place, session = places[-1], callback_context.session
        recent = [{"role": each.role, "content": _text(each)} for each in contents[:place]]
        memory = self._service.memory_of(session.app_name, session.user_id)
        if block := await block_for(memory, prompt, recent, self._service.options, place < len(contents) - 1):
            contents[place] = Content(role="user", parts=[Part(text=block), *(contents[place].parts or ())])

    async def after_run_callback(self, *, invocation_context: InvocationContext) -> None:
        if not self._read_only:
            session = invocation_context.session
            events = [event for event in session.events if event.invocation_id == invocation_context.invocation_id]
            await self._service.add_session_to_memory(session.model_copy(update={"events": events}))


def _text(content: Content | None) -> str:
    parts = (content and content.parts) or ()
    return "\n\n".join(part.text for part in parts if part.text and not part.thought)


def _entry(hit: Hit, block: str) -> MemoryEntry:
    """Returns the hit with as much of its text as the block shows."""
    record = hit.record
    spans = {inert(record.text[start:end]): (start, end) for start, end in reversed(sentences(record.text))}
    shown = sorted(span for sentence, span in spans.items() if sentence in block)
    _, _, text = line(hit, shown or passages(record.text)[:1]).partition(": ")
    parts = [Part(text=f"[since changed] {text}" if hit.outdated else text)]
    return MemoryEntry(
        id=record.id,
        content=Content(role="model" if record.role == "assistant" else "user", parts=parts),
        author=record.role,
        timestamp=record.at.isoformat(timespec="seconds"),
        custom_metadata=dict(record.metadata),
    )
