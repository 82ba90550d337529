"""Adds Engrain to another program's settings, and takes it out again."""
