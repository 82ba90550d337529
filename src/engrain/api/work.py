"""`Memory.work`: the log of what coding agents did, and the sessions that it belongs to."""

from collections.abc import Iterable

from engrain import inputs
from engrain.core.scope import Scope
from engrain.read import browse
from engrain.read.work import commands, files, handoff, sessions
from engrain.read.work.lines import Block
from engrain.read.work.results import LogEntry, Session
from engrain.records import Context
from engrain.reports import Listing
from engrain.write.screen.redaction import screened


class Work:
    """The files that were edited and the commands that were run, which `retain` and `ingest` take from tool calls.

    Each `Context` here is empty while there is nothing to tell. No model runs.
    """

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def handoff(self, *, session: str | None = None, max_tokens: int = 1000, also: str | Iterable[str] = ()) -> Context:
        """Returns what was last asked, done and left failing, the project's commands and rules, and recent sessions.

        Args:
            session: The session now running. If it has stored work, as after a compaction, that is handed over.
            max_tokens: The budget of the whole block.
            also: Further scopes whose standing rules join in.
        """
        running, max_tokens = inputs.label(session, "session"), inputs.count(max_tokens, "max_tokens")
        handoff.add_handoff(block := Block(self._scope, max_tokens), self._scope, running, self._scope.with_also(also))
        return block.context()

    def about_file(self, path: str, *, session: str | None = None, max_tokens: int = 400) -> Context:
        """Returns the few things known about a file: rules that name it, why it last changed, and what that fixed.

        Args:
            path: Its full path, or the end of it.
            session: The session now running, whose own work is left out.
            max_tokens: The budget of the whole block.
        """
        path, running = inputs.name(path, "The path"), inputs.label(session, "session")
        return files.about_file(self._scope, path, running, inputs.count(max_tokens, "max_tokens"))

    def about_command(self, command: str, error: str = "", *, max_tokens: int = 300) -> Context:
        """Returns what made a command pass when it failed before.

        Args:
            command: The command line.
            error: What it printed this time. Only failures like this one then count.
            max_tokens: The budget of the whole block.
        """
        given = (inputs.statement(command, "The command"), inputs.text(error, "The error"))
        command, error = screened(self._scope.settings, given)
        return commands.about_command(self._scope, command, error, inputs.count(max_tokens, "max_tokens"))

    def sessions(self, *, limit: int = 50, cursor: str | None = None) -> Listing[Session]:
        """Returns a page of the scope's conversations and coding sessions, the latest first.

        `limit` is the size of the page, and `cursor` the `next` of the page before.
        """
        return sessions.sessions(self._scope, browse.page_size(limit), cursor)

    def log(self, session: str) -> list[LogEntry]:
        """Returns each request of the session, with the files edited, the commands run and the conclusion."""
        return sessions.log(self._scope, session)

    def skill(self, name: str) -> str:
        """Returns the text of a SKILL.md for the skill of that name among those that `reflect` gives steps for."""
        from engrain.manage.skills import skill_file

        return skill_file(self._scope, inputs.name(name, "The name"))
