"""Stores the messages of conversations."""
