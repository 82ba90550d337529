"""The REST routes. Each parses, calls `Memory` and returns its result."""
