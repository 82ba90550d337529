"""Holds the code to the shape that docs/architecture.md describes."""

import ast
import re
from pathlib import Path

import pytest

import engrain
from engrain.read.recall.pipeline import STAGES

SOURCE = Path(engrain.__file__).parent
TREES = {path.relative_to(SOURCE).as_posix(): ast.parse(path.read_text("utf-8")) for path in SOURCE.rglob("*.py")}

# A part may import only from the lines below its own, so no two can import each other.
LAYERS = """
    __main__ __init__
    cli
    integrations evaluate testing
    server
    api
    wiki
    sources
    exchange manage
    write
    read
    search claims graph
    core
    index
    store models text
    reports settings inputs serialise
    records locations extras drafts forking
    decoding
    errors
"""
DEPTH = {part: depth for depth, line in enumerate(LAYERS.splitlines()) for part in line.split()}
DOORS = ("cli/", "integrations/", "evaluate/", "server/")


def imported_parts(tree):
    """The parts of the package that a module imports, at its top or inside a function."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, "Imports are absolute."
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for name in names:
            package, _, rest = name.partition(".")
            if package == "engrain":
                part = rest.partition(".")[0]
                yield part if part in DEPTH else "__init__"


def upward_imports(name, tree):
    own = name.partition("/")[0].removesuffix(".py")
    return [f"{name} imports {part}" for part in imported_parts(tree) if part != own and DEPTH[part] <= DEPTH[own]]


def test_imports_point_down_the_layers():
    faults = [fault for name, tree in TREES.items() for fault in upward_imports(name, tree)]
    # It names its reports through the package, in quoted annotations, so that a recall need not import them.
    assert faults == ["api/memory.py imports __init__"]
    assert not [node for node in ast.walk(TREES["api/memory.py"]) if getattr(node, "id", None) == "engrain"]


@pytest.mark.parametrize(
    "code", ["def late():\n    from engrain.write import erase", "import engrain.api", "from engrain import Memory"]
)
def test_an_upward_import_is_seen_in_any_form(code):
    assert upward_imports("read/new.py", ast.parse(code))


def test_claims_know_nothing_of_the_store():
    trees = {name: tree for name, tree in TREES.items() if name.startswith("claims/")}
    imported = [(name, part) for name, tree in trees.items() for part in imported_parts(tree)]
    assert imported and [(name, part) for name, part in imported if part in ("core", "index", "store")] == []


def test_no_door_reads_the_private_parts_of_a_memory():
    reaching = [
        f"{name}:{node.lineno}"
        for name, tree in TREES.items()
        if name.startswith(DOORS)
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute)
        and node.attr in ("runtime", "_runtime", "_scope")
        and ast.unparse(node.value) != "self"
    ]
    assert reaching == []


def test_only_the_lifecycle_saves_a_status():
    saving = {
        name
        for name, tree in TREES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Call)
        and ast.unparse(node.func).endswith(".save")
        and any(keyword.arg == "status" for keyword in node.keywords)
    }
    assert saving == {"write/lifecycle.py"}


def test_the_manual_lists_the_stages_of_recall_in_order():
    page = (Path(__file__).parents[1] / "docs" / "architecture.md").read_text("utf-8")
    assert re.findall(r"^ +\| `(\w+)` \|", page, re.M) == [stage.__name__ for stage in STAGES]
