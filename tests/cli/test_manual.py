import re

import click
import pytest

from engrain.cli import VERBS, command
from engrain.settings import OPENING_OPTIONS


@pytest.fixture
def manual(request):
    return (request.config.rootpath / "docs/cli.md").read_text(encoding="utf-8")


def flags(of):
    return {
        flag for option in of.params if isinstance(option, click.Option) for flag in option.opts + option.secondary_opts
    }


def mentioned(text):
    return set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", text))


def test_the_shared_options_are_documented(manual):
    assert flags(command) <= mentioned(manual)
    assert [name for name in OPENING_OPTIONS if f"ENGRAIN_{name.upper()}" not in manual] == []


@pytest.mark.parametrize("name", VERBS)
def test_each_verb_has_a_section_with_its_flags(manual, name):
    section = re.search(rf"^### `engrain {name}[ `].*?(?=^##)", manual, re.DOTALL | re.MULTILINE)
    own = flags(command.get_command(click.Context(command), name))
    assert section
    assert "--json" in own
    text = section[0]
    if "(#search-options)" in text:
        text += re.search(r"^### Search options.*?(?=^##)", manual, re.DOTALL | re.MULTILINE)[0]
    assert own - flags(command) - mentioned(text) == set()
