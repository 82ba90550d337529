"""Stores documents, their passages and their facts."""
