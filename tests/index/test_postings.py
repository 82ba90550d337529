"""The inverted index, against plain sets."""

import numpy as np

from engrain.index.postings import Postings


def test_hold_any_agrees_with_the_terms_that_were_added():
    rng, postings = np.random.default_rng(0), Postings()
    terms = rng.integers(1 << 16, 1 << 32, 60)
    said = rng.choice(terms, (900, 5))
    for rows in np.split(np.arange(900), [850, 880]):
        postings.add(said[rows].ravel(), rows.repeat(5))
    for wanted in (terms[:1], terms[1:9], np.array([(1 << 32) - 1])):
        assert postings.hold_any(wanted, np.arange(900)).tolist() == np.isin(said, wanted).any(axis=1).tolist()
