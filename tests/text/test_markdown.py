import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engrain.text.markdown import front_matter, sections

NOTE = """# Trip

## Flights
We fly to Oslo on the early plane.

```sh
# not a heading

book --seat 4A
```

Hotels
------
The Bristol, two nights.
"""


def test_sections_know_their_headings_and_lines():
    found = [(one.heading, one.line, one.end_line) for one in sections(NOTE, max_tokens=200)]
    assert found == [(("Trip", "Flights"), 1, 10), (("Trip", "Hotels"), 12, 14)]
    assert sections("\ufeff" + NOTE.replace("\n", "\r\n"), max_tokens=200) == sections(NOTE, max_tokens=200)


def test_long_sections_are_cut_between_blocks_but_not_inside_code_or_tables():
    code, table = "```\n" + "run this\n\n" * 20 + "```", "|a|b|\n|-|-|\n" + "|1|2|\n" * 19 + "|3|4|"
    found = sections(f"# A\n\n{'Some words. ' * 8}\n\n{code}\n\n{table}\n\nThe end.", max_tokens=30)
    assert [one.text for one in found[1:]] == [code, table, "The end."]


def test_one_endless_line_is_cut_without_loss():
    found = sections("word " * 20_000, max_tokens=100)
    assert max(len(one.text) for one in found) <= 400
    assert "".join(one.text for one in found) == "word " * 20_000


def test_front_matter_is_read_as_it_is_spelled():
    assert front_matter("---\ndate: 2026-13-45\ntags: [a, no]\n---\nText") == (
        {"date": "2026-13-45", "tags": ["a", "no"]}, 4, None,
    )  # fmt: skip
    assert front_matter("---\ncreated: {{date}}\n---").problem is None
    assert front_matter("Text\n---\na: b\n---") == ({}, 0, None)


@pytest.mark.parametrize("faulty", ["a: [", "- a", "a: &x [1]\nb: *x", "a: " + "[" * 9000, "[a]: b", "a: \x01"])
def test_faulty_front_matter_is_reported(faulty):
    values, _, problem = front_matter(f"---\n{faulty}\n---\nText")
    assert not values
    assert "front matter" in problem


LINES = ["# A", "## B", "---", "```", "- item", "  - sub", "> # q", "|a|b|", "|-|-|", "", "  ", "[x]: y", "words " * 9]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(LINES), max_size=25), st.integers(10, 60))
def test_every_line_is_in_the_one_section_that_cites_it(lines, max_tokens):
    found = sections("\n".join(lines), max_tokens=max_tokens)
    assert all(one.text == "\n".join(lines[one.line - 1 : one.end_line]) for one in found)
    cited = [number for one in found for number in range(one.line, one.end_line + 1) if lines[number - 1].strip()]
    assert cited == [number for number, line in enumerate(lines, 1) if line.strip()]
