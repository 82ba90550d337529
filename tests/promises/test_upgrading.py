"""An upgrade from the first format, cut into many tiny steps here."""

import multiprocessing
import random
from contextlib import closing, suppress

import pytest
from promises.first_format import FOLDER
from promises.stored import assert_holds, lay_out

from engrain import StoreBusy, StoreError
from engrain.store import counting, open_store, schema, upgrading
from engrain.store.upgrading import UpgradingStore


@pytest.fixture(autouse=True)
def tiny_steps(monkeypatch):
    monkeypatch.setattr(counting, "_BATCH", 9)
    monkeypatch.setattr(upgrading, "_STEP_SECONDS", 0)


def test_processes_that_each_get_through_one_step_finish_it(location, monkeypatch):
    expected, starts, done = lay_out(FOLDER, location), 0, []

    def cut_off_at_the_second(step):
        def taking(*arguments):
            step(*arguments)
            done.append(step)
            if len(done) == 2:
                raise KeyboardInterrupt

        return taking

    with monkeypatch.context() as patch:
        patch.setattr(schema, "migrate_one_step", cut_off_at_the_second(schema.migrate_one_step))
        patch.setattr(upgrading, "_count_on", cut_off_at_the_second(upgrading._count_on))
        while (starts := starts + 1) < 100:
            done.clear()
            with suppress(KeyboardInterrupt), closing(open_store(location)):
                break
    assert 10 < starts < 100
    assert_holds(location, expected)


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
def test_processes_that_upgrade_at_once_and_are_killed_leave_it_whole(location):
    expected, rng, ends = lay_out(FOLDER, location), random.Random(0), []
    while 0 not in ends:
        openers = [multiprocessing.get_context("fork").Process(target=open_store, args=(location,)) for _ in range(3)]
        for opener in openers:
            opener.start()
        for opener in openers:
            opener.join(rng.uniform(0, 0.001 * 1.3 ** len(ends)))
            opener.kill()
            opener.join()
            ends.append(opener.exitcode)
        assert set(ends) <= {0, -9}
    assert_holds(location, expected)


def test_it_waits_for_another_that_gets_on_but_not_for_one_that_is_stuck(location, monkeypatch):
    lay_out(FOLDER, location)
    step, refusals = UpgradingStore._step, []

    def beaten_to_it(store):
        refusals.append(step(store))
        raise StoreBusy("Held")

    def stuck(store):
        raise StoreBusy("Held")

    monkeypatch.setattr(UpgradingStore, "_step", stuck)
    with pytest.raises(StoreBusy):
        open_store(location)
    monkeypatch.setattr(UpgradingStore, "_step", beaten_to_it)
    open_store(location).close()
    assert len(refusals) > 10


def test_a_running_process_of_the_first_format_cannot_write_between_the_steps(location, monkeypatch):
    lay_out(FOLDER, location)
    step, refusals = UpgradingStore._step, []

    def followed_by_a_write(store):
        step(store)
        try:
            with store.statements(write=True) as execute:
                # How it writes to a scope, here to the one that is counted last.
                execute("UPDATE scopes SET counter = counter + 1 WHERE scope = (SELECT MAX(scope) FROM scopes)", ())
        except StoreError as error:
            refusals.append("restart_with_the_new_engrain" in str(error))
        else:
            refusals.append(False)

    monkeypatch.setattr(UpgradingStore, "_step", followed_by_a_write)
    open_store(location).close()
    # Nothing is counted before the last migration.
    assert len(refusals) > 10 and all(refusals[len(schema.MIGRATIONS) - 2 :])


def test_a_long_upgrade_says_so_once(tmp_path, monkeypatch, caplog):
    lay_out(FOLDER, path := str(tmp_path / "old.db"))
    monkeypatch.setattr(upgrading, "_SECONDS_UNANNOUNCED", -1)
    for _ in range(2):
        open_store(path).close()
    assert [message.split()[0] for message in caplog.messages] == ["Upgrading"]
