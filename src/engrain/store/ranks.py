"""How the rows of the hierarchy are told apart and found."""

from enum import StrEnum

from engrain.records import Level
from engrain.store.protocol import Row, Store


class Rank(StrEnum):
    EPISODE = "episode"
    THEME = "theme"
    DOMAIN = "domain"
    OVERVIEW = "overview"


def rank_of(row: Row) -> Rank | None:
    """`None` for a row that is no part of the hierarchy."""
    if row.derived and row.record.level in (Level.EPISODE, Level.THEME) and "rank" in row.detail:
        return Rank(row.detail["rank"])
    return None


def rank_key(store: Store, rank: Rank) -> int:
    return store.key("rank", rank)
