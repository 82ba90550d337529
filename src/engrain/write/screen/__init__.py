"""What stands between a caller's text and the store: redaction, junk scoring and quarantine."""
