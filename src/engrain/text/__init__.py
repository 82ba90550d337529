"""What Engrain knows about text: terms, dates, passages and tokens."""
