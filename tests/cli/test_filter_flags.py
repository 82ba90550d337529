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
