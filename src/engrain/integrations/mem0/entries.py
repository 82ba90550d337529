"""How a mem0 memory is kept: as one message, whose metadata holds mem0's other fields beside the caller's."""

import hashlib
import uuid
from collections.abc import Mapping, Sequence
from datetime import UTC, date
from typing import Any

from engrain import inputs
from engrain.errors import InvalidInput
from engrain.integrations.mem0.arguments import IDS, checked_date, checked_ids, checked_metadata
from engrain.records import Record, Role

ID = "mem0_id"

# Lets a search find the few memories that can expire by an index, before it reads their dates.
_EXPIRES = "mem0_expires"
_ALWAYS_SHOWN = ("created_at", "updated_at")
_SHOWN_IF_SET = (*IDS, "actor_id", "role", "attributed_to", "expiration_date")
_NO_RUN = "mem0"


def message_of(text: str, fields: Mapping[str, Any], id: str | None = None) -> dict[str, Any]:
    """Returns the message that `retain` stores for a memory. Its id stays the same in every version."""
    id = id or str(uuid.uuid4())
    return {
        "id": id,
        "content": text,
        "role": fields["role"] if fields.get("role") in list(Role) else Role.USER,
        "name": fields.get("actor_id"),
        "session": fields.get("run_id", _NO_RUN),
        "at": fields["created_at"],
        "metadata": metadata_of(fields, id),
    }


def metadata_of(fields: Mapping[str, Any], id: str) -> dict[str, Any]:
    """Returns the metadata that is stored for a memory with those fields."""
    return inputs.metadata({**fields, ID: id, _EXPIRES: bool(fields.get("expiration_date"))})


def unexpired(today: date) -> dict[str, Any]:
    """Returns the `where` that leaves out memories whose last day has passed."""
    return {"$not": {_EXPIRES: True, "expiration_date": {"$lt": today.isoformat()}}}


def item_of(record: Record) -> dict[str, Any]:
    """Returns a memory as mem0 shows it."""
    fields = record.metadata
    own = {name: fields[name] for name in fields if name not in (ID, _EXPIRES, *_ALWAYS_SHOWN, *_SHOWN_IF_SET)}
    return {
        "id": record.ref,
        "memory": record.text,
        "hash": hashlib.md5(record.text.encode(), usedforsecurity=False).hexdigest(),
        "metadata": own or None,
        **{name: fields.get(name) for name in _ALWAYS_SHOWN},
        **{name: fields[name] for name in _SHOWN_IF_SET if name in fields},
    }


def history_of(versions: Sequence[Record]) -> list[dict[str, Any]]:
    """Returns a memory's versions, oldest first, as mem0's events."""
    return [
        {
            "id": version.id,
            "memory_id": version.ref,
            "old_memory": before and before.text,
            "new_memory": version.text,
            "event": "UPDATE" if before else "ADD",
            "is_deleted": False,
            **{name: version.metadata.get(name) for name in (*_ALWAYS_SHOWN, "actor_id", "role")},
        }
        for before, version in zip([None, *versions], versions, strict=False)
    ]


def exported(export: object, now: str) -> list[dict[str, Any]]:
    """Returns the message of each memory in what mem0's `get_all` returned. One bad item refuses them all."""
    items = export.get("results") if isinstance(export, Mapping) else export
    if not isinstance(items, list):
        raise InvalidInput(
            'Give what mem0\'s get_all returned: {"results": [...]}, or the list. For a file, json.load.'
        )
    messages = []
    for number, item in enumerate(items, 1):
        try:
            messages.append(_imported(item, now))
        except InvalidInput as error:
            raise InvalidInput(f"Memory {number}: {error} Nothing was imported.") from None
    return messages


def _imported(item: object, now: str) -> dict[str, Any]:
    if not isinstance(item, Mapping):
        raise InvalidInput(f"Expected a mapping, not {type(item).__name__}.")
    if not (ids := checked_ids(item)):
        raise InvalidInput(f"It has none of {', '.join(IDS)}, so no call could find it.")
    shown = {name: item[name] for name in _SHOWN_IF_SET if item.get(name) is not None}
    fields = checked_metadata(item.get("metadata")) | shown | ids | {"created_at": item.get("created_at") or now}
    fields["updated_at"] = item.get("updated_at") or fields["created_at"]
    if "expiration_date" in fields:
        fields["expiration_date"] = checked_date(fields["expiration_date"])
    inputs.moment(fields["created_at"], "created_at", UTC)
    text, id = inputs.statement(item.get("memory"), '"memory"'), inputs.label(item.get("id"), '"id"')
    if id is None:
        raise InvalidInput('It has no "id".')
    return message_of(text, fields, id)
