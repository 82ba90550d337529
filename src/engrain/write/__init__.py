"""Turns messages, facts and documents into committed records, and removes them."""
