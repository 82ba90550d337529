"""What a language model adds to stored messages and facts. It runs after their commit, with no lock held."""

from engrain.write.assisted.run import Reviewed, review

__all__ = ["Reviewed", "review"]
