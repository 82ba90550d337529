"""Says where in a file a record is from."""

from engrain.records import Record


def cited(record: Record) -> str | None:
    """Returns the file and lines that a passage or its fact is from, as `engrain slice` takes them."""
    path, first, last = (record.metadata.get(name) for name in ("path", "line", "end_line"))
    if record.role or not (isinstance(path, str) and type(first) is int and type(last) is int):
        return None
    return f"{path}:{first}" + (f"-{last}" if last != first else "")
