"""What a language model may do with a memory. Every door serves these same tools."""
