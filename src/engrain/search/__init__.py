"""The fitted ranker: an index in, matches out. It never reads the store."""
