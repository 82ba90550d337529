"""The whole store. Only the admin token reaches these."""

from starlette.responses import Response

from engrain.server.keys import Key, Keys, NewKey
from engrain.server.routes.common import Administering, Body, router
from engrain.server.routes.files import download

routes = router("admin", "/v1/admin")

_SQLITE = "application/vnd.sqlite3"


class KeyTerms(Body):
    scopes: list[str]
    """Each is a scope's exact name, "ana/*" for ana and all below it, or "*" for every scope."""
    write: bool = False
    name: str = ""


@routes.get("/check")
def check(memory: Administering) -> list[str]:
    """What is wrong with the store, if anything."""
    return memory.check()


@routes.get("/backup", response_class=Response, responses={200: {"content": {_SQLITE: {}}}})
def backup(memory: Administering) -> Response:
    """Returns a consistent copy of the store, as a SQLite file."""
    return download("backup.db", _SQLITE, memory.backup)


@routes.get("/keys")
def list_keys(memory: Administering) -> list[Key]:
    """Returns the keys, without their secrets."""
    return Keys(memory).all()


@routes.post("/keys")
def create_key(memory: Administering, body: KeyTerms) -> NewKey:
    """Makes a key. Its secret cannot be shown again."""
    return Keys(memory).create(**body.given())


@routes.delete("/keys/{id}")
def revoke_key(memory: Administering, id: str) -> Key:
    """Ends a key."""
    return Keys(memory).revoke(id)
