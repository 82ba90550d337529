"""Reads a folder of notes, and keeps the store in step with it."""
