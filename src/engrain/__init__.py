"""Long-term memory for AI agents, in one file, with no API key."""
