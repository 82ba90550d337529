"""Every error that Engrain raises on purpose.

EngrainError
├── InvalidInput            also a ValueError
├── NotFound                also a LookupError
├── MissingExtra            also an ImportError
├── AccessDenied            from a Client
├── ModelError
│   ├── ModelUnavailable
│   └── EmbedderMismatch
└── StoreError
    ├── StoreBusy
    └── ErasureIncomplete
"""


class EngrainError(Exception):
    """The root of all of Engrain's errors."""


class InvalidInput(EngrainError, ValueError):
    """An argument, a message, a file or a setting cannot be used. Nothing was changed."""


class NotFound(EngrainError, LookupError):
    """The scope holds no such record."""


class MissingExtra(EngrainError, ImportError):
    """A feature needs an optional dependency that is not installed."""


class AccessDenied(EngrainError):
    """The server refused a client's key: it is missing or revoked, or is not for that scope or that call."""


class ModelError(EngrainError):
    """A model could not be loaded, or failed to answer."""


class ModelUnavailable(ModelError):
    """The model as a whole cannot be had now (no download, no server, a bad key), whatever the input."""


class EmbedderMismatch(ModelError):
    """The store's vectors were made by another embedder."""


class StoreError(EngrainError):
    """The database could not be opened, read or written."""


class StoreBusy(StoreError):
    """Another writer held the store for longer than `busy_timeout`."""


class ErasureIncomplete(StoreError):
    """The records are gone from every result, but their bytes may still be on disk."""
