"""The postings and vectors of a scope, cached in memory."""
