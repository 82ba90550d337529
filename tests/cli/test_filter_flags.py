import pytest


@pytest.fixture(autouse=True)
def tickets(engrain):
    for n, session in enumerate(("mon", "mon", "tue")):
        flags = ("--session", session, "--role", "assistant", "--metadata", f"n={n}")
        engrain("--scope", "ana/work", "retain", f"Ticket {n}", *flags)


def test_search_takes_filters_and_forget_takes_what_it_found(engrain):
    search = ("recall", "ticket", "--also", "ana/*")
    assert engrain.texts(*search, "--where", '{"n": {"$gt": 0}}', "--where", 'n={"$lt": 2}') == ["Ticket 1"]
    assert engrain.texts(*search, "--role", "user") == []
    (hit,) = engrain.json(*search, "--session", "tue")
    engrain("forget", hit["record"]["id"], "--also", "ana/*")
    assert sorted(engrain.texts(*search)) == ["Ticket 0", "Ticket 1"]
    assert "nor JSON" in engrain(*search, "--where", "{n: 1}", status=2).stderr


def test_erasing_by_a_filter_asks_first_and_has_a_dry_run(engrain):
    erase = ("--scope", "ana/work", "erase")
    assert engrain.texts(*erase, "--session", "mon", "--dry-run") == ["Ticket 0", "Ticket 1"]
    assert "Erase 2 records" in engrain.error(*erase, "--session", "mon")
    assert "has no record" in engrain.error(*erase, "some-id", "--dry-run")
    assert "Ticket" not in engrain(*erase, "--where", 'n={"$gte": 1}', "--yes").stdout
    assert engrain.texts("--scope", "ana/work", "records") == ["Ticket 0"]


def test_erasing_a_scope_names_those_beneath_or_takes_them(engrain):
    erase = ("--scope", "ana", "erase-scope")
    assert "'ana/work'" in engrain(*erase, "--yes").stderr
    assert "1 scope beneath it and its 3 records" in engrain.error(*erase, "--recursive")
    assert engrain.json(*erase, "--recursive", "--yes") == {"scope": "ana", "erased": 3}
    assert engrain.json("scopes") == []
