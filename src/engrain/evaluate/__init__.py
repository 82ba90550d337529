"""Measures recall on a gold set, beside plain baselines."""
