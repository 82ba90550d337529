import json
import shlex

import pytest

from engrain.extras import missing_extra

IN_A_CLONE = "In a clone of Engrain: pip install '.[wiki]'"


@pytest.fixture
def told(tmp_path, monkeypatch):
    """The error's text, where Engrain's installation records that origin."""

    def tell(origin):
        (record := tmp_path / "engrain-0.1.0.dist-info").mkdir()
        (record / "METADATA").write_text("Name: engrain\nVersion: 0.1.0\n")
        if origin:
            (record / "direct_url.json").write_text(json.dumps(origin))
        monkeypatch.syspath_prepend(tmp_path)
        return str(missing_extra("Reading a PDF", "wiki"))

    return tell


@pytest.mark.parametrize("editable", [False, True])
def test_a_clone_is_named_by_its_path(told, tmp_path, editable):
    (clone := tmp_path / "Ana's clone").mkdir()
    command = told({"url": clone.as_uri(), "dir_info": {"editable": editable}}).partition(": ")[2]
    assert shlex.split(command) == ["pip", "install", *["-e"] * editable, f"{clone}[wiki]"]


@pytest.mark.parametrize(
    ("origin", "cure"),
    [
        (
            {"url": "https://example.org/engrain.git", "vcs_info": {"vcs": "git", "commit_id": "abc123"}},
            "pip install 'engrain[wiki] @ git+https://example.org/engrain.git@abc123'",
        ),
        ({"url": "https://example.org/e.whl"}, "pip install 'engrain[wiki] @ https://example.org/e.whl'"),
        ({"url": "file:///removed/after/installing", "dir_info": {}}, IN_A_CLONE),
        (None, IN_A_CLONE),
    ],
)
def test_any_other_origin_is_named_by_its_url_or_not_at_all(told, origin, cure):
    assert told(origin).endswith(cure)
