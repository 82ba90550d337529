"""Screens a caller's text before it is stored: redaction, junk scoring and quarantine."""
