"""Gives a command's model a head start. Importing this module imports neither NumPy nor the engine."""

from contextlib import suppress

from engrain.models.hub import DEFAULT_EMBEDDER, TOKENIZER, cached_files
from engrain.models.inference import start_tokenizer


def start_loading(embedder: str) -> None:
    """Has a local model load on other threads, while this one imports the engine and reads the index."""
    with suppress(OSError):  # The model's first use reports it.
        # The tokenizer takes as long to build as NumPy to import, and needs none of it.
        if embedder == "default" and (files := cached_files(DEFAULT_EMBEDDER)):
            start_tokenizer(files[0] / TOKENIZER)
    from engrain.models.resolve import resolve_embedder

    if start := getattr(resolve_embedder(embedder), "start_loading", None):
        start()
