"""The verbs of the `engrain` command. A module is imported only when one of its verbs runs."""
