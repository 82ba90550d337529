"""Text in, claims and verdicts out. It never reads the store."""
