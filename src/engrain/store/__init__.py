"""Where records are kept. All SQL lives here."""
