"""Short ways to say and to check things."""

from pathlib import Path


def user(content, at=None, **fields):
    return {"role": "user", "content": content, **({"at": at} if at else {}), **fields}


def turns(*contents):
    return [user(content) for content in contents]


def texts(found):
    return [getattr(each, "record", each).text for each in found]


def messages(memory, **options):
    return texts(memory.records(level="message", **options))


def facts(memory, status="active"):
    return texts(memory.records(level="fact", status=status))


def bytes_on_disk(path):
    """The store's file and its logs."""
    path = Path(path)
    return b"".join(file.read_bytes() for file in path.parent.glob(f"{path.name}*"))
