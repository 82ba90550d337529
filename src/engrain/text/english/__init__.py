"""Engrain's English word lists. `vocabulary` has the basic classes of words, which the other lists build on.

The words of time expressions are in `text.dates.words`.
"""
