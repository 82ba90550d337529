"""One reader for each import format, and the parsing that they share."""
