"""From messages and facts to committed records."""
