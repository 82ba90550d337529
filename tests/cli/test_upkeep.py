import os
from pathlib import Path

import pytest
from support.fakes import HashEmbedder

from engrain import Memory


@pytest.fixture
def foreign_store(db):
    with Memory(db, embedder=HashEmbedder()) as memory:
        memory.scoped("other").remember("Rows a boat")
        return memory.remember("Keeps bees").id


def states(diagnosis):
    return {check["name"]: check["state"] for check in diagnosis["checks"]}


def test_verbs_without_a_model_open_any_store(engrain, foreign_store, monkeypatch):
    monkeypatch.setenv("ENGRAIN_EMBEDDER", "default")
    assert "engrain reembed" in engrain.error("recall", "bees")
    assert engrain.json("stats")["embedder"] == "hash:64"
    for verb in ("get", "history", "forget", "restore", "erase"):
        assert foreign_store in engrain(verb, foreign_store).stdout


@pytest.mark.parametrize("args", [["reembed"], ["reembed", "default", "--embedder", "none"]])
def test_reembed_cures_what_doctor_finds(engrain, foreign_store, monkeypatch, args):
    monkeypatch.setenv("ENGRAIN_EMBEDDER", "default")
    assert states(engrain.json("doctor", status=1))["embedder"] == "failed"
    assert engrain.json(*args)["embedded"] == 2
    assert set(states(engrain.json("doctor")).values()) == {"ok"}


def test_doctor_finds_pending_work_in_every_scope(engrain, monkeypatch):
    monkeypatch.setenv("ENGRAIN_EMBEDDER", "default")
    engrain("retain", "Good morning", "--scope", "ana", "--no-embed")
    diagnosis = engrain.json("doctor")
    assert (diagnosis["pending_vectors"], states(diagnosis)["upkeep"]) == ({"ana": 1}, "pending")
    assert engrain.json("tend", "--scope", "ana")["embedded"] == 1
    assert engrain.json("doctor")["pending_vectors"] == {}


def test_doctor_and_stats_count_the_messages_that_wait_for_the_reader(engrain, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setenv("ENGRAIN_READER", str(tmp_path))
        engrain("retain", "I live in Porto.")
    assert engrain.json("stats")["unread_messages"] == 1
    assert "1 message not yet read for facts, in 'default'" in engrain("doctor").output
    engrain("tend")
    assert (engrain.json("stats")["unread_messages"], states(engrain.json("doctor"))["upkeep"]) == (0, "ok")


def test_a_broken_model_loses_nothing_and_is_reported_once(engrain, broken_model, monkeypatch):
    monkeypatch.setenv("ENGRAIN_EMBEDDER", str(broken_model))
    assert engrain("retain", "Good morning").stderr.count("Warning:") == 1
    assert engrain.texts("recall", "morning") == ["Good morning"]
    assert engrain("tend", status=3).stderr.count("Warning:") == 1
    assert states(engrain.json("doctor", status=1))["embedder"] == "failed"


def test_doctor_reports_a_reader_that_does_not_load(engrain, monkeypatch, tmp_path):
    assert states(engrain.json("doctor"))["reader"] == "ok"
    monkeypatch.setenv("ENGRAIN_READER", str(tmp_path))
    assert states(engrain.json("doctor", status=1))["reader"] == "failed"


def test_doctor_reports_a_store_that_does_not_open(engrain, db):
    assert states(engrain.json("doctor"))["store"] == "ok"
    assert states(engrain.json("doctor", "--db", db, status=1))["store"] == "failed"
    assert not db.exists()
    db.write_text("A shopping list, not a database.")
    diagnosis = engrain.json("doctor", status=1)
    assert states(diagnosis) == {"settings": "ok", "store": "failed", "embedder": "ok", "reader": "ok"}
    assert diagnosis["settings"]["db"] == str(db)


def test_doctor_reports_a_broken_configuration(engrain):
    config = Path(os.environ["ENGRAIN_CONFIG"])
    config.write_text("timezone = ")
    diagnosis = engrain.json("doctor", status=1)
    assert (states(diagnosis), diagnosis["config_file"]) == ({"settings": "failed"}, str(config))


@pytest.mark.parametrize("address", ["unknown://ana:s3cret@host/db", "unknown://host/db?password=s3cret@s3cret"])
def test_doctor_shows_no_password(engrain, address):
    assert "s3cret" not in engrain("doctor", "--db", address, status=1).output
