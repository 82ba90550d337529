"""Tests for a store of your own. Provisional, like the protocol that they test."""

from engrain.testing.look_ups import LookUps
from engrain.testing.transactions import Transactions
from engrain.testing.use import InUse

__all__ = ["StoreConformance"]


class StoreConformance(Transactions, LookUps, InUse):
    """What `engrain.store.Store` must do. Subclass it for pytest, under a name that begins with "Test".

    Give it two fixtures: `store`, which is new and empty, and `same_store`, which is that one opened again as another
    process would open it.
    """
