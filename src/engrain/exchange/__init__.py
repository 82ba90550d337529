"""Leaving with everything: exports, and reading them back."""
