"""Upkeep: what keeps a memory organised and clean as it grows."""
