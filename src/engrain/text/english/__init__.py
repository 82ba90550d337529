"""Engrain's English word lists. `vocabulary` has the basic classes of words, which the other lists build on.

The grammar of time expressions is in `text.dates.words`. The words in `text.emotion` belong to its fitted model.
"""
