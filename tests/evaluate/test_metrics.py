from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engrain.evaluate.metrics import mean, score, words_in_order

EVIDENCE = {"a": ["one two three four"], "b": ["five six"], "c": ["seven"]}


def scored(refs=(), block="", evidence=EVIDENCE, k=4, ms=1.0):
    return score(refs, block, evidence, k=k, tokens=0, ms=ms)


@pytest.mark.parametrize(
    ("refs", "expected"),
    [
        (["x", "a", None, "c", "b"], (2 / 3, 1, 0, 2 / 4, 1 / 2)),
        (["c", "b", "a"], (1, 1, 1, 3 / 4, 1)),
        (["x", "y", "a", "a"], (1 / 3, 1, 0, 1 / 4, 1 / 3)),
        (["w", "x", "y", "z", "a"], (0, 0, 0, 0, 0)),
        ([], (0, 0, 0, 0, 0)),
    ],
)
def test_ranking_scores(refs, expected):
    scores = scored(refs)
    assert (scores.recall, scores.any, scores.all, scores.precision, scores.mrr) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("message", "block", "in_budget", "in_line"),
    [
        ("one two three four", "One, then FOUR.", 1, 1),
        ("one two three four", "four three two one", 0, 0),
        ("one two three four five", "one two", 0, 0),
        ("one two three four", "two\nthree", 1, 0),
        ("one two three four", "ones twos threes", 0, 0),
        ("下周讨论预算方案", "… 预算方案", 1, 1),
        ("下周讨论预算方案", "预算", 0, 0),
        ("🎉", "Ana: 🎉", 1, 1),
        ("🎉", "", 0, 0),
    ],
)
def test_evidence_inside_a_block(message, block, in_budget, in_line):
    scores = scored(block=block, evidence={"a": [message]})
    assert (scores.in_budget, scores.in_line) == (in_budget, in_line)


def test_questions_weigh_the_same_and_latency_is_the_median():
    scores = mean([scored(["a"], "six", ms=1), scored(["x", "a"], evidence={"a": ["one"]}, ms=2), scored(ms=90)])
    assert (scores.questions, scores.latency_ms) == (3, 2)
    assert (scores.recall, scores.mrr, scores.in_budget) == pytest.approx((4 / 9, 1 / 2, 1 / 9))


@settings(derandomize=True)
@given(st.text("abcd", max_size=12), st.text("abcde", max_size=12))
def test_words_in_order_is_the_longest_common_subsequence(first, second):
    @cache
    def longest(a, b):
        if not a or not b:
            return 0
        return 1 + longest(a[1:], b[1:]) if a[0] == b[0] else max(longest(a[1:], b), longest(a, b[1:]))

    assert words_in_order(first, second) == longest(first, second)
