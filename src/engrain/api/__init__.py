"""`Memory`, with its graph, wiki, working buffer and tools, and their async twins."""
