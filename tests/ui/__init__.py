"""A package, so that one browser serves these tests and its event loop ends with them."""
