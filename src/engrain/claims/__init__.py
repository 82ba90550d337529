"""The reader: text in, claims and verdicts out. It knows nothing of the store."""
