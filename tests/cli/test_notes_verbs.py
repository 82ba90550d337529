import json
import signal
import subprocess
import sys
import zipfile

import pytest

NOTE = "# Setup\n## Linux\nUse apt.\n### Arch\nUse pacman.\n\n# Removal\n```\n# Setup\n```\n## Linux\nPurge it.\n"
CODE = "LIMIT = 3\nclass Cart:\n    @property\n    def total(self):\n        return 1\nclass Till:\n    total = 2\n"


@pytest.fixture
def here(engrain, tmp_path, monkeypatch):
    (folder := tmp_path / "notes").mkdir()
    monkeypatch.chdir(folder)
    (folder / "note.md").write_bytes(NOTE.replace("\n", "\r\n").encode("utf-16"))
    (folder / "shop.py").write_text(CODE)
    return folder


@pytest.mark.parametrize(
    ("args", "printed"),
    [
        (["note.md:3"], "Use apt.\n"),
        (["note.md", "--lines", "11-99"], "## Linux\nPurge it.\n"),
        (["note.md", "--heading", "setup>linux"], "## Linux\nUse apt.\n### Arch\nUse pacman.\n"),
        (["note.md", "--heading", "Setup"], NOTE.partition("\n\n")[0] + "\n"),
        (["shop.py", "--symbol", "Cart.total"], "    @property\n    def total(self):\n        return 1\n"),
        (["shop.py", "--symbol", "LIMIT"], "LIMIT = 3\n"),
    ],
)
def test_slices(engrain, here, args, printed):
    assert engrain("slice", *args).stdout == printed


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["note.md:40"], "the file has 12"),
        (["note.md:5-2"], "out of order"),
        (["note.md", "--heading", "Linux"], "'Removal > Linux' at line 11"),
        (["note.md", "--heading", "Removl"], "Did you mean 'Removal'"),
        (["shop.py", "--symbol", "total"], "more than one"),
        (["note.md", "--symbol", "x"], "cannot be read as Python"),
        (["gone.md:3"], "Cannot read gone.md"),
    ],
)
def test_a_slice_that_cannot_be_made_says_why(engrain, here, args, cause):
    assert cause in engrain.error("slice", *args)


def test_slice_opens_what_a_hit_cites(engrain, here):
    assert engrain("ingest", ".").stdout.startswith("Added 3 passages")
    cited = next(word for word in engrain("recall", "pacman").stdout.split() if "note.md" in word)
    assert "Use pacman." in engrain.json("slice", cited)["text"]


def test_slice_opens_a_note_that_a_hit_cites_inside_a_zip(engrain, here):
    with zipfile.ZipFile("all.zip", "w") as archive:
        archive.writestr("first.md", "Otters hold hands.")
        archive.write("note.md", "linux/note.md")
    engrain("ingest", "all.zip")
    cited = next(word for word in engrain("recall", "pacman").stdout.split() if "note.md" in word)
    assert "Use pacman." in engrain.json("slice", cited)["text"]
    assert engrain("slice", "all.zip/linux/note.md:3").stdout == "Use apt.\n"
    assert "all.zip holds no such file" in engrain.error("slice", "all.zip/note.md:3")
    (here / "cut.zip").write_bytes((here / "all.zip").read_bytes()[:100])
    assert "damaged or cut off" in engrain.error("slice", "cut.zip/first.md")


def test_one_record_is_written_and_copied_in_the_singular(engrain, here):
    engrain("retain", "--db", "one.db", "--role", "assistant", "Done.")
    assert engrain("export", "--db", "one.db", "one.jsonl").stdout == "Wrote 1 record.\n"
    assert engrain("copy", "one.db", "two.db").stdout == "Copied and verified 1 record.\n"


@pytest.mark.skipif(sys.platform == "win32", reason="It is stopped with a signal.")
def test_watching_keeps_in_step_and_stops_cleanly(engrain, here):
    command = [sys.executable, "-m", "engrain", "ingest", ".", "--watch", "--json", "--db", "inside.db"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as watcher:
        try:
            assert json.loads(watcher.stdout.readline())["added"] == 3
            (here / "note.md").unlink()
            assert json.loads(watcher.stdout.readline())["retired"] == 3
            (here / "new.md").write_text("Otters hold hands.")
            assert json.loads(watcher.stdout.readline())["added"] == 1
        finally:
            watcher.send_signal(signal.SIGTERM)
        assert watcher.wait(30) == 0
        assert "Traceback" not in watcher.stderr.read()
    assert engrain.texts("records", "--db", "inside.db") == ["Otters hold hands."]
