"""From a query to hits and to a context block."""
