"""The work log: what a coding agent did with its tools, stored as steps beside the messages."""
