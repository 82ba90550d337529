"""From hits to a block of text within a token budget."""
