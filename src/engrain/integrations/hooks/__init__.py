"""Hooks for coding agents. `client`, `hosts` and `channel` import none of the engine, so that they start quickly."""
