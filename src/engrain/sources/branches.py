"""Finds the live branch of a chat in which messages were edited or regenerated."""

from collections.abc import Mapping


def live_branch(parents: Mapping[str, str], times: Mapping[str, float], tip: str) -> list[str]:
    """The ids from the root to `tip`, or to the newest leaf if there is no such node."""
    if tip not in parents:
        inner = set(parents.values())
        leaves = [node for node in parents if node not in inner] or list(parents)
        if not leaves:
            return []
        tip = max(reversed(leaves), key=lambda leaf: times.get(leaf, 0))
    branch: dict[str, None] = {}
    while tip in parents and tip not in branch:
        branch[tip] = None
        tip = parents[tip]
    return list(reversed(branch))
