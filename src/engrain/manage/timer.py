"""Tends in the background."""

import logging
import threading
from collections.abc import Callable, Iterable

from engrain.core.runtime import Runtime
from engrain.core.scope import Scope
from engrain.errors import EngrainError
from engrain.forking import renew_in_child

logger = logging.getLogger("engrain")


class _Stopped(BaseException):
    """Leaves a run between two of its commits. No step takes it for a failure of its own."""


class Tender:
    """Tends the scopes every so many seconds. Where several processes do, each passes over what another holds."""

    def __init__(self, runtime: Runtime, seconds: float, scopes: Callable[[], Iterable[str]]) -> None:
        self._runtime = runtime
        self._seconds = min(seconds, threading.TIMEOUT_MAX)
        self._scopes = scopes
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="engrain-tend", daemon=True)
        self._thread.start()
        renew_in_child(self, Tender._leave_to_parent)

    def stop(self) -> None:
        self._stopping.set()
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def _leave_to_parent(self) -> None:
        self._stopping = threading.Event()
        self._stopping.set()

    def _run(self) -> None:
        while not self._stopping.wait(self._seconds):
            try:
                for scope in self._scopes():
                    self._tend(scope)
            except _Stopped:
                return
            except EngrainError as error:
                logger.warning("Upkeep failed, and will be tried again. %s", error)

    def _tend(self, scope: str) -> None:
        from engrain.manage.tend import tend

        self._leave_if_stopped()
        try:
            tend(Scope(self._runtime, scope), dry_run=False, progress=self._leave_if_stopped, wait=False)
        except Exception:
            # One scope's trouble must not cost the others their upkeep.
            logger.exception("Upkeep of the scope %r failed, and will be tried again.", scope)

    def _leave_if_stopped(self, *_: object) -> None:
        if self._stopping.is_set():
            raise _Stopped
