"""Quick, deterministic stand-ins for models."""

import hashlib
import json
import re
import threading
from dataclasses import dataclass
from functools import cache

import numpy as np


class HashEmbedder:
    """Texts that share words get similar vectors. `embedded` lists every text it was given."""

    def __init__(self, dimensions=64, name=None):
        self.dimensions = dimensions
        self.name = name or f"hash:{dimensions}"
        self.embedded = []

    def embed(self, texts):
        self.embedded.extend(texts)
        vectors = np.zeros((len(texts), self.dimensions), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for word in re.findall(r"\w+", text.casefold()) or [text]:
                vector += _word_vector(word, self.dimensions)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@cache
def _word_vector(word, dimensions):
    digest = hashlib.shake_128(word.encode(errors="surrogatepass")).digest(dimensions)
    return np.frombuffer(digest, np.uint8).astype(np.float32) - 127.5


@dataclass(frozen=True)
class Call:
    system: str
    prompt: str
    schema: object
    max_tokens: int


class ScriptedLLM:
    """Gives `replies` in order and then `default`, and keeps its `calls`.

    A reply is text, a Reply, a dict (sent as JSON), an exception (raised), or a function from the
    Call to any of these.
    """

    def __init__(self, replies=(), *, default=None):
        self.replies = list(replies)
        self.default = default
        self.calls = []
        self._lock = threading.Lock()

    def complete(self, system, prompt, *, schema=None, max_tokens):
        call = Call(system, prompt, schema, max_tokens)
        with self._lock:
            self.calls.append(call)
            reply = self.replies.pop(0) if self.replies else self.default
        if callable(reply):
            reply = reply(call)
        if reply is None:
            raise AssertionError(f"The script has no reply for call {len(self.calls)}.")
        if isinstance(reply, BaseException):
            raise reply
        return json.dumps(reply) if isinstance(reply, dict) else reply
