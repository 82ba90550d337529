"""Reads a shell command line: which programs it runs, where, and which files it writes. Nothing is executed."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

_LONGEST = 4_000
_TOKEN = re.compile(
    r"""(?P<join>&&|\|\||[|;\n()]|&(?!>))|(?P<redirect>[0-9&]?(?:>>|>&|>|<<<|<<-?|<))"""
    r"""|(?:[^\s'"\\|&;<>()$]++|\$\([^()]{0,200}\)|\$|\\[\s\S]|'[^']*+'?|"(?:[^"\\]++|\\[\s\S])*+"?)++"""
)
_QUOTES = re.compile(r"""['"]""")
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-? ?['"]?([A-Za-z_]\w{0,30})['"]?""")
_MESSAGE_FROM_DOCUMENT = re.compile(r'"\$\(cat <<\S{1,34} ([^\n]{1,200}) …\n {0,20}\)"')
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_SUBCOMMAND = re.compile(r"[a-z][\w:-]*")
_PYTHON = re.compile(r"python[0-9.]*|py")
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): ([^\n]+)", re.MULTILINE)


def _set(names: str) -> frozenset[str]:
    return frozenset(names.split())


_LOOK_UPS = _set(
    "ls ll dir tree find fd grep egrep fgrep rg ag cat bat head tail less more nl wc sort uniq cut tr awk sed jq yq "
    "diff cmp stat file du df pwd which type whereis whoami id uname date echo printf env printenv ps lsof sleep true "
    "test [ [[ basename dirname realpath readlink column xxd od hexdump strings tee export set source . for done "
    "fi esac read get-content get-childitem select-string"
)
_GIT_LOOK_UPS = _set("status log diff show blame grep ls-files ls-tree rev-parse describe shortlog reflog cat-file")
# Words that only say how the real program is to be run.
_PREFIXES = _set("sudo time nice nohup exec command timeout xargs npx bunx pnpx uvx do then else if while until ! { }")
_RUNNERS = _set("uv poetry pipenv pdm hatch rye bundle pnpm npm yarn")
_WITH_SCRIPTS = _set("npm pnpm yarn bun deno")
_ON_FILES = _set(
    "cp mv rm rmdir mkdir touch ln chmod chown tar unzip open code kill pkill killall curl wget ssh scp rsync"
)
_LOOKING = _set("show list ls ps status view info describe logs search why outdated")
_INTERPRETERS = _set("python node tsx ts-node ruby php perl bash sh zsh")
_FLAGS_WITH_VALUES = _set("-C -c -w -F --workspace --filter --prefix --cwd --project --directory --with")
_CHECKS = {
    "test": _set("test tests spec e2e pytest unittest tox nox jest vitest mocha rspec phpunit ctest nextest"),
    "check": _set(
        "check lint typecheck verify vet clippy mypy pyright flake8 pylint eslint biome rubocop tsc tsgo analyze "
        "credo dialyzer shellcheck"
    ),
    "build": _set("build compile make cmake ninja webpack xcodebuild gcc g++ clang javac rustc assemble"),
}
_SETS_UP = _set("git gh pip pip3 brew apt apt-get gem")


class Invocation(NamedTuple):
    """One program that a command line runs to some effect."""

    program: str
    """With its subcommand or script, and without what only launches it: "npm run build", "pytest"."""
    operands: tuple[str, ...]
    folder: str
    """Where it runs, from where the line began. Empty if that is the same place."""
    purpose: str | None
    """One of "test", "check" and "build", if it is any."""
    masked: bool
    """Whether something after it, such as a pipe, decides the line's exit status."""


class CommandLine(NamedTuple):
    invocations: tuple[Invocation, ...]
    """Those that do more than look something up."""
    writes: tuple[str, ...]
    """The files that it redirects to, or edits in place."""
    counted: bool
    """Whether its output is only counted, and so tells nothing of how it went."""
    core: str
    """The line without the pipes and redirections that only trim its output."""


def without_documents(command: str) -> str:
    """Returns the command without the bodies of its here-documents, but for a commit message's first line."""
    kept: list[str] = []
    lines = iter(command.strip().split("\n"))
    for line in lines:
        kept.append(line)
        if opening := _HERE_DOCUMENT.search(line):
            body = list(iter(lambda: next(lines, opening[1]).strip(), opening[1]))
            kept[-1] += f" {body[0]} …" if body and "git commit" in line else " …"
    return _MESSAGE_FROM_DOCUMENT.sub(r'"\1"', "\n".join(kept))


def patched_files(patch: str) -> list[str]:
    """Returns the files that a patch in the format of `apply_patch` names."""
    return [name.strip() for name in _PATCHED.findall(patch)]


@lru_cache(maxsize=2048)
def read_command(command: str) -> CommandLine:
    """Returns what a command line does, as far as its words tell."""
    command = command[:_LONGEST]
    invocations, writes, folder, end = [], [], "", 0
    parts = list(_simple_commands(command))
    for number, part in enumerate(parts):
        words = _without_launchers(part.words)
        if words[:1] in (["cd"], ["pushd"]):
            folder = posixpath.normpath(posixpath.join(folder, "".join(words[1:2])))
            continue
        changed = [*part.targets, *_edited_in_place(words)]
        if not words or _is_look_up(words):
            writes += [posixpath.normpath(posixpath.join(folder, name)) for name in changed]
            end = part.end if changed else end
            continue
        program, operands = _program(words)
        masked = any(later.joined_by != "&&" for later in parts[number + 1 :])
        place = "" if folder == "." else folder
        invocations.append(Invocation(program, operands, place, _purpose(program), masked))
        end = part.end
    kept = tuple(dict.fromkeys(name for name in writes if not name.startswith(("/dev/", "&"))))
    whole = not end or kept or "(" in command[:end]
    counted = any(part.words[0] == "wc" or part.words[:2] == ["grep", "-c"] for part in parts[-1:])
    return CommandLine(tuple(invocations), kept, counted, command if whole else command[:end])


class _Simple(NamedTuple):
    joined_by: str
    words: list[str]
    targets: list[str]
    end: int
    """Where its last word ends."""


def _simple_commands(command: str) -> Iterator[_Simple]:
    part, redirect = _Simple("", [], [], 0), ""
    for token in _TOKEN.finditer(command):
        if token["join"]:
            if part.words:
                yield part
            if part.words or token[0] not in "\n()":
                part = _Simple(token[0], [], [], 0)
            redirect = ""
        elif token["redirect"]:
            redirect = token[0]
        elif redirect:
            part.targets.extend([_QUOTES.sub("", token[0])] if redirect in (">", ">>") else [])
            redirect = ""
        elif token[0].strip("\\\n…"):
            part.words.append(_QUOTES.sub("", token[0]))
            part = part._replace(end=token.end())
    if part.words:
        yield part


def _without_launchers(words: Sequence[str]) -> list[str]:
    """Returns the words from the real program's name on, which is given without its folder."""
    start = 0
    while start < len(words):
        word, following = words[start], words[start + 1 : start + 2]
        name = posixpath.basename(word)
        runs = name in _RUNNERS and following in (["exec"], ["dlx"], [] if name in _WITH_SCRIPTS else ["run"])
        if following and (runs or (_PYTHON.fullmatch(name) and following == ["-m"])):
            start += 2
        elif word in _PREFIXES or _ASSIGNMENT.match(word) or (name == "env" and following):
            start += 1
        elif start and (word.startswith("-") or word.rstrip("sm").isdigit()):
            start += 2 if word in _FLAGS_WITH_VALUES else 1
        else:
            return ["python" if _PYTHON.fullmatch(name) else name or word, *words[start + 1 :]]
    return []


def _operands(words: Sequence[str]) -> list[str]:
    """Returns the words after the program's name that are neither flags nor the usual flags' values."""
    return [word for before, word in pairwise(words) if not word.startswith("-") and before not in _FLAGS_WITH_VALUES]


def _is_look_up(words: Sequence[str]) -> bool:
    if words[0] == "git":
        operands = _operands(words)
        return not operands or operands[0] in _GIT_LOOK_UPS or operands in (["branch"], ["tag"], ["remote"])
    asks = words[-1] in ("--version", "--help") or not _LOOKING.isdisjoint(_program(words)[0].split()[1:])
    return asks or words[0].startswith("#") or (words[0].lower() in _LOOK_UPS and "-delete" not in words)


def _edited_in_place(words: Sequence[str]) -> list[str]:
    if words and words[0] == "tee":
        return _operands(words)
    if words and words[0] == "sed" and any(word.startswith(("-i", "--in-place")) for word in words):
        return [word for word in _operands(words) if word][1:][-1:]
    return []


def _program(words: Sequence[str]) -> tuple[str, tuple[str, ...]]:
    name, operands = [words[0]], _operands(words)
    if name[0] in _INTERPRETERS and operands and " " not in operands[0]:
        name.append(posixpath.basename(operands.pop(0)))
    elif _has_subcommands(name[0]) and operands and _SUBCOMMAND.fullmatch(operands[0]):
        name.append(operands.pop(0))
        takes_another = name[0] == "gh" or name[1] in ("compose", "pip") or name[1] in ("run", "task")
        if takes_another and name[0] not in ("cargo", "go") and operands and _SUBCOMMAND.fullmatch(operands[0]):
            name.append(operands.pop(0))
    if name[0] in _WITH_SCRIPTS and name[1:] == ["run", "test"]:
        name = [name[0], "test"]
    return " ".join(name)[:100], tuple(operands)


def _has_subcommands(name: str) -> bool:
    """Whether a plain word after the program is a verb or a target, as in "cargo test", and not a file's name."""
    return name == "make" or not (name in _ON_FILES or _purpose(name))


def _purpose(program: str) -> str | None:
    words = re.findall(r"[a-z0-9+]+", program.lower())
    if not words or words[0] in _SETS_UP or (words[0] == "make" and len(words) > 1 and not _purpose(program[5:])):
        return None
    return next((purpose for purpose, names in _CHECKS.items() if names.intersection(words)), None)
