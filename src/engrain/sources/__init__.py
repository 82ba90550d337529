"""Readers of the files that users import."""
