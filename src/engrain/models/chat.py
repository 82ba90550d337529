"""Asks a chat model for text or for JSON, and accepts only a whole, well-formed answer."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from engrain.errors import ModelError
from engrain.forking import Lock
from engrain.models.custom import reported
from engrain.models.protocols import ChatModel, Reply

_T = TypeVar("_T")

# Thinking comes first. Such a tag further on is the user's text, quoted.
_THINKING = re.compile(r"\A(?:\s*<(think|thinking)>.*?(?:</\1>|\Z))+", re.DOTALL | re.IGNORECASE)
# Some chat templates put the opening tag in the prompt, so the reply has only the closing one.
_THINKING_END = re.compile(r"^</think>[ \t]*$", re.MULTILINE)
_OBJECT_START = re.compile(r'\{\s*(?:\}|"[^"\n]{0,200}(?:"\s*:|"?\Z))')
_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]|\\.)*"?|[{}]', re.DOTALL)


@dataclass(frozen=True, slots=True)
class Usage:
    """What calls to a model cost. Token counts are 0 where the model reports none."""

    calls: int = 0
    failures: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


class Chat:
    """A chat model with checked answers. Safe across threads.

    `on_usage` gets the Usage of each call, failed ones too, and never runs twice at once.
    """

    def __init__(self, model: ChatModel, *, on_usage: Callable[[Usage], object] | None = None) -> None:
        self._model = model
        self._on_usage = on_usage
        self._reporting = Lock()

    def text(self, system: str, prompt: str, max_tokens: int = 1024, *, partial: bool = False) -> str:
        """Returns the answer, without the model's thinking. `partial` accepts one that `max_tokens` cut short."""
        return self._ask(system, prompt, None, max_tokens, str, partial=partial)

    def json(self, system: str, prompt: str, schema: Mapping[str, Any], max_tokens: int = 2048) -> dict[str, Any]:
        """Returns the JSON object in the answer that fits `schema`."""
        # Not every model or server honours a schema passed beside the prompt.
        system = f"{system}\n\nReply with one JSON object that fits this schema:\n{json.dumps(dict(schema))}"
        return self._ask(system, prompt, schema, max_tokens, lambda answer: _find_object(answer, schema))

    def _ask(
        self,
        system: str,
        prompt: str,
        schema: Mapping[str, Any] | None,
        max_tokens: int,
        read: Callable[[str], _T],
        *,
        partial: bool = False,
    ) -> _T:
        reply, failures = Reply(""), 1
        try:
            with reported("The language model"):
                reply = _as_reply(self._model.complete(system, prompt, schema=schema, max_tokens=max_tokens))
            result = read(_answer(reply, max_tokens, partial=partial))
            failures = 0
            return result
        finally:
            if self._on_usage is not None:
                with self._reporting:
                    self._on_usage(Usage(1, failures, reply.input_tokens, reply.output_tokens))


def without_thinking(text: str) -> str:
    """Returns a reply less the reasoning that some servers leave at its start."""
    return _THINKING_END.split(_THINKING.sub("", text), maxsplit=1)[-1].strip()


def _as_reply(result: object) -> Reply:
    reply = Reply(result) if isinstance(result, str) else result
    if not isinstance(reply, Reply) or not isinstance(reply.text, str):
        raise ModelError(f"The language model must return text or a Reply, not {type(result).__name__}.")
    return reply


def _answer(reply: Reply, max_tokens: int, *, partial: bool) -> str:
    if reply.refused:
        raise ModelError("The language model refused to answer. Try another model.")
    text = without_thinking(reply.text)
    if reply.truncated and not (partial and text):
        raise ModelError(
            f"The language model's reply was cut off (the limit was {max_tokens} tokens). "
            "Use a model that thinks less or has a larger context."
        )
    if not text:
        raise ModelError("The language model's reply was empty. Try again, or try another model.")
    return text


def _find_object(answer: str, schema: Mapping[str, Any]) -> dict[str, Any]:
    import fastjsonschema

    objects = list(_outer_objects(answer))
    keys = [json.dumps(key) for key in schema.get("properties", ())]
    attempts = [text for text in objects if any(key in text for key in keys)] or objects
    problem = "holds no JSON object"
    if attempts:
        validate = fastjsonschema.compile(dict(schema), use_default=False)
        try:
            # Only the last counts: an example or a draft must not stand in for a broken answer.
            found: dict[str, Any] = json.loads(attempts[-1], strict=False, parse_constant=_not_a_number)
            validate(found)
        except fastjsonschema.JsonSchemaValueException as error:
            problem = f"does not fit the schema ({error.message})"
        except (ValueError, RecursionError):
            problem = "holds malformed JSON"
        else:
            return found
    # The reply stays out of the message: it repeats what the user said, and errors get logged.
    raise ModelError(f"The language model's reply {problem}. Try again, or use a more capable model.")


def _outer_objects(answer: str) -> Iterator[str]:
    """Yields what the outermost braces hold, so that a part of a broken object never passes for the whole."""
    position = 0
    while start := _OBJECT_START.search(answer, position):
        depth = 0
        for token in _STRING_OR_BRACE.finditer(answer, start.start()):
            depth += {"{": 1, "}": -1}.get(token[0], 0)
            if depth == 0:
                break
        if depth:
            raise ModelError("The language model's reply was cut off inside its JSON. Try again.")
        position = token.end()
        yield answer[start.start() : position]


def _not_a_number(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")
