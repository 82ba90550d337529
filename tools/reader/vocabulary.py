"""Cuts the base model's vocabulary of 128,000 pieces down to those worth their 384 bytes."""

import json
from collections.abc import Iterable
from pathlib import Path

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

PIECES = 48_000
_MARKERS = 4


def write_tokenizer(base_file: str, texts: Iterable[str], out: Path) -> list[int]:
    """Writes a tokenizer of the commonest pieces and those that the texts use. Returns their ids in the base."""
    base = Tokenizer.from_file(base_file)
    vocabulary = json.loads(base.to_str())["model"]["vocab"]
    used = {id for encoding in base.encode_batch(list(texts)) for id in encoding.ids}
    letters = {id for id, (piece, _) in enumerate(vocabulary) if len(piece) == 1 and (piece < "\u0500" or piece == "¶")}
    kept = set(range(_MARKERS)) | letters | used
    for id, (piece, _) in enumerate(vocabulary):
        if len(kept) < PIECES and not piece.startswith("<0x"):
            kept.add(id)
    ids = sorted(kept)
    # A space makes a marker unmatchable, so that "[SEP]" in a message stays text.
    pieces = [(" " * (id < _MARKERS) + vocabulary[id][0], vocabulary[id][1]) for id in ids]
    tokenizer = Tokenizer(models.Unigram(pieces, unk_id=3))
    tokenizer.normalizer = normalizers.Sequence(
        [
            normalizers.NFKC(),
            normalizers.Replace("’", "'"),
            normalizers.Replace(Regex(r"\n\s*"), "¶ "),
            normalizers.Replace(Regex(r"\s+"), " "),
        ]
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.save(str(out), pretty=False)
    return ids
