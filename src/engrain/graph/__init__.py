"""Entities, edges and paths. The graph has no tables: it is a way of reading records."""
