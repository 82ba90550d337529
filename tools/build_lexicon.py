"""Writes engrain/text/lexicon.bin: related terms, by the default embedder's vectors of single words.

    python tools/build_lexicon.py GOLD_FOLDER

The words, and how rare they are, come from the sets that weights may be fitted on.
"""

import argparse
import json
import lzma
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from engrain.models.onnx import OnnxEmbedder
from engrain.text import lexicon
from engrain.text.analysis import term_hash
from engrain.text.terms import token_terms, words

SETS = ("realtalk", "longmemeval", "musique")
TERMS = 16_000
# Queries mostly use common terms, so those get the longer lists.
COMMON_TERMS, LONG_LIST, SHORT_LIST = 6_000, 22, 10
UNRELATED_COSINE = 0.3
RARITY_PENALTY = 0.2
# Assistants write most of the words, but it is people's words that get searched for.
ASSISTANT_CHARACTERS = 300


def count_words(gold: Path) -> tuple[Counter[str], int]:
    """In how many distinct messages each word stands, and how many there are."""
    texts = set()
    for name in SETS:
        with lzma.open(gold / f"{name}.jsonl.xz", "rt", encoding="utf-8") as lines:
            for line in lines:
                for message in json.loads(line)["messages"]:
                    end = ASSISTANT_CHARACTERS if message["role"] == "assistant" else None
                    texts.add(message["content"][:end].rpartition(" ")[0])
    counts = Counter(word for text in texts for word in set(words(text)))
    return counts, len(texts)


def common_terms(counts: Counter[str]) -> list[tuple[str, str, int]]:
    """Each term with its most common word and its count, the most common first."""
    forms = defaultdict(list)
    for word in sorted(counts, key=lambda word: (-counts[word], word)):
        if word.isascii() and word.isalpha() and len(word) > 1 and (found := token_terms(word)):
            forms[found[0]].append(word)
    entries = [(term, listed[0], sum(counts[word] for word in listed)) for term, listed in forms.items()]
    return sorted(entries, key=lambda entry: (-entry[2], entry[0]))[:TERMS]


def word_vectors(listed: list[str]) -> np.ndarray:
    vectors = OnnxEmbedder().embed(listed)
    vectors -= vectors.mean(axis=0)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def nearest(vectors: np.ndarray, rarity: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each term's related terms and their likeness. Rare ones must be nearer to earn their place."""
    lists = []
    for start in range(0, len(vectors), 1000):
        for term, cosines in enumerate(vectors[start : start + 1000] @ vectors.T, start):
            cosines[term] = 0
            near = (cosines > UNRELATED_COSINE).nonzero()[0]
            merit = cosines[near] - RARITY_PENALTY * rarity[near]
            near = near[np.argsort(-merit)[: LONG_LIST if term < COMMON_TERMS else SHORT_LIST]]
            lists.append((near, ((cosines[near] - UNRELATED_COSINE) / (1 - UNRELATED_COSINE)) ** 0.7))
    return lists


def build(gold: Path) -> lexicon.Lexicon:
    counts, messages = count_words(gold)
    terms, listed, uses = zip(*common_terms(counts), strict=True)
    rarity = np.clip(np.log(messages / np.array(uses)) / np.log(messages), 0, 1)
    lists = nearest(word_vectors(list(listed)), rarity)
    hashes = np.array([term_hash(term) for term in terms])
    order = hashes.argsort()
    places = order.argsort()
    return lexicon.Lexicon(
        hashes=hashes[order],
        ends=np.cumsum([len(lists[term][0]) for term in order]),
        related=np.concatenate([places[lists[term][0]] for term in order]),
        likeness=np.rint(255 * np.concatenate([lists[term][1] for term in order]).clip(0, 1)),
        rarity=np.rint(255 * rarity[order]),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("gold", type=Path, help="the folder of gold sets")
    lexicon.PATH.write_bytes(build(parser.parse_args().gold).to_bytes())
