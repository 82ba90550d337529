"""The quick way to split plain text, against the model's own tokenizer."""

import random
import string

import pytest

from engrain.models.hub import DEFAULT_EMBEDDER, TOKENIZER, model_files
from engrain.models.inference import open_tokenizer
from engrain.models.wordpiece import WordPieces


@pytest.fixture(scope="module")
def path():
    return model_files(DEFAULT_EMBEDDER, 60)[0] / TOKENIZER


def test_plain_text_gets_the_tokenizers_own_tokens(path):
    pieces, tokenizer, rng = WordPieces(path), open_tokenizer(path), random.Random(0)
    characters = [*string.ascii_letters, *string.digits, *string.punctuation, *" \t\n\r"]
    words = sorted(word.removeprefix("##") for word in tokenizer.get_vocab() if word.isascii() and word.isalnum())
    texts = ["", "a" * 100, "a" * 101, "[cls] [unused1] ##ing", *characters, *(f"zq{each}" for each in characters)]
    texts += ["".join(rng.choices(rng.choice([characters, words]), k=3)).title() for _ in range(3000)]
    texts += ["".join(rng.sample(texts, 12)) for _ in range(300)]
    for text in texts:
        assert pieces.encode(text) == tokenizer.encode(text).ids, text


def test_other_text_is_left_to_the_tokenizer(path):
    pieces = WordPieces(path)
    for text in ("café", "東京", "a\x00b", "a\x0bb", "a\x7fb", "one [SEP] two", "word " * 5000):
        assert pieces.encode(text) is None
