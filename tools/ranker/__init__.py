"""What tools/fit_ranker.py is made of."""
