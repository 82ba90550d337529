"""Finds, opens and decodes the files behind a path."""
