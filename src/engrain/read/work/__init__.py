"""Reads the work log: by session, as a handoff, by file, by command, and for a prompt."""
