"""Stores facts, and settles how each bears on the others."""
