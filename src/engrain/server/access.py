"""Who is calling, and what the owner of the server lets them do."""

import os
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from urllib.parse import unquote

from starlette.requests import Request
from starlette.types import Scope

from engrain import inputs
from engrain.core.fence import Fence
from engrain.server.keys import EVERY_SCOPE, covers, home_of
from engrain.server.replies import Refused
from engrain.sources.files.walk import links_in

MAX_BATCH = 10_000
MAX_PAGE = 1_000
PROJECT_HEADER = "X-Engrain-Project"


@dataclass(frozen=True, kw_only=True, slots=True)
class Policy:
    """The owner's choices."""

    host: str = "127.0.0.1"
    """The address that the server listens on."""
    hosts: tuple[str, ...] = ()
    """Further names that it is reached by."""
    origins: tuple[str, ...] = ()
    """Other sites whose pages may call it."""
    folders: tuple[Path, ...] = ()
    """Where callers may have it read files."""
    admin_token: str | None = field(default=None, repr=False)
    owner_token: str | None = field(default=None, repr=False)
    """A key to every scope, for programs that can read the discovery file."""
    body_bytes: int = 16 * 2**20
    upload_bytes: int = 2 * 2**30
    requests_a_second: int = 1_000
    """For each key, or without one for each address. 0 is no limit."""

    @property
    def exposed(self) -> bool:
        """Whether other machines may reach the server, directly or through a reverse proxy."""
        return not all(map(is_loopback, (self.host, *self.hosts)))


@dataclass(frozen=True, kw_only=True, slots=True)
class Caller:
    """What one request may do. The methods raise `Refused`, in the same words whether or not the thing exists."""

    key: str | None = None
    """The id of its key, if it has one."""
    scopes: tuple[str, ...] = (EVERY_SCOPE,)
    write: bool = True
    admin: bool = False
    folders: tuple[Path, ...] = ()

    @property
    def sees_all(self) -> bool:
        return EVERY_SCOPE in self.scopes

    def sees(self, scope: str) -> bool:
        return any(covers(pattern, scope) for pattern in self.scopes)

    def home(self, default: str) -> str:
        """Returns the scope of a request that names none: the server's if the caller sees it, else its key's first."""
        return default if self.sees(default) else home_of(self.scopes[0])

    def allow(self, scope: str, *, write: bool = False) -> str:
        if not self.sees(inputs.scope(scope)):
            raise Refused(403, "forbidden", f"This key is not for that scope. It is for: {', '.join(self.scopes)}.")
        if write and not self.write:
            raise Refused(403, "forbidden", "This key can only read. Make one with `engrain keys create --write`.")
        return scope

    def allow_admin(self) -> None:
        if not self.admin:
            raise Refused(403, "forbidden", "This needs the admin token, which ENGRAIN_ADMIN_TOKEN gives the server.")

    def allow_path(self, path: str) -> Path:
        """Returns the real path, if it lies in an allowed folder. A relative one counts from the first of them."""
        folders = [os.path.realpath(folder) for folder in self.folders]
        real = Path(os.path.realpath(Path(*folders[:1], inputs.statement(path, "The path", limit=4096))))

        def is_inside(file: Path) -> bool:
            return any(map(Path(os.path.realpath(file)).is_relative_to, folders))

        if not is_inside(real):
            raise Refused(403, "forbidden", "The server reads files only under a folder given with --allow-folder.")
        for link in links_in(real):
            if not is_inside(link):
                name = inputs.storable(str(link.relative_to(real)))
                raise Refused(403, "forbidden", f"The link {name!r} leads out of the allowed folders. Remove it.")
        return real


def caller_of(request: Scope) -> Caller:
    """Returns the caller that `Guard` left on an ASGI scope, such as `request.scope`."""
    caller = request.get("state", {}).get("caller")
    if not isinstance(caller, Caller):
        raise Refused(401, "unauthorized", "This path is served without a key, so it cannot reach memory.")
    return caller


def header_of(request: Request, name: str) -> str | None:
    """Returns a header as UTF-8, plain or percent-encoded, since many clients send nothing but ASCII."""
    value = request.headers.get(name, "").encode("latin-1").decode(errors="surrogateescape")
    return unquote(value, errors="surrogateescape") or None


def fence_of(request: Request) -> Fence | None:
    """Returns the fence of the project whose folder the request names, if it names one."""
    folder = header_of(request, PROJECT_HEADER)
    return Fence.around(inputs.statement(folder, f"The folder in {PROJECT_HEADER}", limit=4096)) if folder else None


def as_address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def is_loopback(host: str) -> bool:
    if host in ("127.0.0.1", "localhost"):
        return True
    return (address := as_address(host)) is not None and address.is_loopback
