from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.fakes import HashEmbedder
from support.indexing import index_of, matches, micros, row

from engrain.errors import StoreError
from engrain.index.postings import Postings
from engrain.index.vectors import Vectors, quantise

WORDS = ["kayak", "lisbon", "violin", "budget", "olives", "tomorrow", "why?"]
texts = st.builds(
    lambda words, times: " ".join(words * times),
    st.lists(st.sampled_from(WORDS), min_size=1, max_size=4),
    st.sampled_from([1, 1, 40]),
)
changes = st.one_of(
    st.tuples(st.just("add"), texts, st.integers(0, 2), st.booleans()),
    st.tuples(st.just("rewrite"), texts, st.integers(0, 30), st.booleans()),
    st.tuples(st.just("status"), st.sampled_from(["active", "archived", "superseded"]), st.integers(0, 30), st.none()),
    st.tuples(st.just("erase"), st.none(), st.integers(0, 30), st.none()),
)


def described(index):
    """What the index knows, free of where it keeps it."""
    records, live = index.records, index.records.parts.nonzero()[0]
    links = [records.seq[column[live]].tolist() for column in (records.before, records.after, records.sitting)]
    passages = index.passages_of(live)
    columns = [getattr(index.passages, name)[passages].tolist() for name in ("traits", "length", "visible", "usual")]
    return records.seq[live].tolist(), links, columns, index.visible, index.visible_terms, index.embedded


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(changes, min_size=4, max_size=25))
def test_an_index_kept_in_step_equals_one_built_afresh(steps):
    embedder, index, rows = HashEmbedder(), index_of([]), {}
    for new, (action, value, number, embedded) in enumerate(steps, 1):
        if action != "add" and not rows:
            continue
        seq = new if action == "add" else sorted(rows)[number % len(rows)]
        if action == "erase":
            del rows[seq]
            index.remove([seq])
            continue
        if action == "status":
            rows[seq] = rows[seq]._replace(status=value)
        else:
            session = number if action == "add" else rows[seq].session
            rows[seq] = row(seq, value, embedder if embedded else None, session=session)
        index.put([rows[seq]])
    fresh = index_of([rows[seq] for seq in sorted(rows)])
    assert described(index) == described(fresh)
    kept, rebuilt = (
        {match.seq for match in matches(each, "kayak budget", embedder, limit=50)} for each in (index, fresh)
    )
    assert kept == rebuilt


def test_neighbours_follow_sessions_and_stop_at_long_silences():
    days = ["2025-01-01"] * 4 + ["2025-01-03"]
    sessions = [7, 8, 7, 0, 7]
    index = index_of([row(seq, "x", session=sessions[seq - 1], at=micros(days[seq - 1])) for seq in range(1, 6)])
    assert index.records.before[1:].tolist() == [0, 0, 1, 0, 0]
    assert index.records.sitting[1:].tolist() == [1, 2, 1, 4, 5]


def test_postings_agree_with_counting_across_merges():
    rng, postings, expected = np.random.default_rng(0), Postings(), Counter()
    for passage in range(1, 900):
        terms = rng.integers(2**32 - 300, 2**32, 9)
        postings.add(terms, np.full(9, passage))
        expected.update((term, passage) for term in terms.tolist())
    asked = np.arange(2**32 - 310, 2**32)
    found = postings.find(asked, np.full(len(asked), 10**6))
    assert (
        dict(
            zip(zip(asked[found.term].tolist(), found.passage.tolist(), strict=True), found.times.tolist(), strict=True)
        )
        == expected
    )


@pytest.mark.parametrize("dimensions", [1, 3, 384, 1536])
def test_the_scan_gives_the_cosines_of_the_floats(dimensions):
    floats = np.random.default_rng(0).normal(size=(50, dimensions))
    floats /= np.linalg.norm(floats, axis=1, keepdims=True)
    vectors = Vectors(dimensions)
    vectors.grow(50)
    vectors.put(np.arange(50), quantise(floats * 1000))
    assert vectors.cosines(quantise(floats)[0]) == pytest.approx(floats @ floats[0], abs=0.01)


def test_vectors_of_zeros_and_nans_are_harmless():
    assert quantise([[0, 0], [np.nan, 2]]).tolist() == [[0, 0], [0, 127]]


def test_a_short_message_takes_under_a_kilobyte():
    vector = bytes([1] * 384)
    text = "message {0} tells of a walk along river {0} with two friends and their old dog"
    index = index_of([row(seq, text.format(seq), session=1 + seq // 20, vectors=vector) for seq in range(1, 2001)])
    assert index.nbytes < 2000 * 1024


def test_rows_that_cannot_be_read_are_refused():
    with pytest.raises(StoreError, match="another version"):
        index_of([row(1, "x", terms=b"\x63" + row(1, "x").terms[1:])])
    with pytest.raises(StoreError, match="reembed"):
        index_of([row(1, "x", HashEmbedder(8)), row(2, "y", HashEmbedder(16))])
