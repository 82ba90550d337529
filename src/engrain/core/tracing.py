"""OpenTelemetry spans, for a program that has set OpenTelemetry up. They hold no text that a caller gave."""

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

if TYPE_CHECKING:
    from opentelemetry.trace import Span

_P = ParamSpec("_P")
_T = TypeVar("_T")


@contextmanager
def span(name: str, **options: Any) -> Iterator["Span"]:
    """Yields a new current span. Of an error it keeps only the type, since a message may quote what was said."""
    from opentelemetry import trace

    with trace.get_tracer("engrain").start_as_current_span(
        name, record_exception=False, set_status_on_exception=False, **options
    ) as current:
        try:
            yield current
        except Exception as error:
            current.set_attribute("error.type", type(error).__name__)
            current.set_status(trace.StatusCode.ERROR)
            raise


def traced(call: Callable[_P, _T]) -> Callable[_P, _T]:
    """Gives each call a span, such as "engrain.recall"."""

    @functools.wraps(call)
    def run(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        # A program that has not imported it has not set it up, and should not pay for the import.
        if "opentelemetry.trace" not in sys.modules:
            return call(*args, **kwargs)
        with span(f"engrain.{call.__name__}"):
            return call(*args, **kwargs)

    return run
