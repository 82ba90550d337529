import pytest
from support.reviewer import fact, facts_in, said

JANUARY, JUNE = "2025-01-10", "2025-06-12"
BERLIN, LISBON = said("I live in Berlin.", JANUARY), said("We moved to Lisbon.", JUNE)
PORTO, BRAGA = "Moro no Porto", "Mudei-me para Braga"
BOTH_HOLD = {"verdict": "both_hold", "evidence": ""}


def replaces(evidence):
    return {"verdict": "replaces", "evidence": evidence}


def statuses(memory):
    facts = sorted(memory.records(level="fact", status=None), key=lambda record: record.at)
    return [record.status for record in facts]


@pytest.fixture(autouse=True)
def homes(model):
    model.facts = [fact(PORTO, "Porto", relation="residence"), fact(BRAGA, "Braga", relation="residence")]


@pytest.mark.parametrize("order", [1, -1])
def test_a_change_that_only_the_model_can_read_supersedes(memory, model, order):
    model.verdict = replaces("Mudei-me")
    for message in [said(PORTO, JANUARY), said(BRAGA, JUNE)][::order]:
        memory.retain([message])
    assert (facts_in(memory), facts_in(memory, "superseded")) == ([BRAGA], [PORTO])
    assert memory.recall("Porto", as_of="2025-03-01", levels=["fact"])[0].record.text == PORTO
    assert (memory.conflicts(), memory.stats().pending_reviews) == ([], 0)


@pytest.mark.parametrize("verdict", [None, BOTH_HOLD, replaces("já não moro lá"), replaces("")])
def test_a_label_alone_retires_nothing(memory, model, verdict):
    model.verdict = verdict
    memory.retain([said(PORTO, JANUARY), said(BRAGA, JUNE)])
    assert statuses(memory) == ["disputed", "disputed"]


@pytest.mark.parametrize(("evidence", "status"), [("I administer", "disputed"), ("no longer CFO", "active")])
def test_an_added_fact_never_retires_a_true_one(memory, model, evidence, status):
    model.verdict = replaces(evidence)
    memory.remember("I am CFO at Norvik", at=JANUARY)
    assert memory.remember("I administer Norvik's git organisation", at=JUNE).status == status
    assert statuses(memory) == [status, status]
    assert "CFO" in model.calls[-1].prompt


def test_the_reader_must_bear_out_a_change(memory, model):
    model.verdict = replaces("I moved my desk")
    memory.retain([BERLIN, said("I moved my desk to the Berlin flat's back room", JUNE)])
    assert statuses(memory)[0] == "disputed"


def test_what_the_reader_retired_and_the_model_would_keep_is_disputed(memory, model):
    model.verdict = BOTH_HOLD
    memory.retain([BERLIN])
    assert memory.retain([LISBON]).facts[0].status == "disputed"
    (conflict,) = memory.conflicts()
    assert conflict.records[0].valid_to is None
    assert not any(hit.outdated for hit in memory.recall("Berlin"))


@pytest.mark.parametrize("verdict", [replaces("moved to"), None])
def test_what_the_reader_retired_otherwise_stays_so(memory, model, verdict):
    model.verdict = verdict
    memory.retain([BERLIN, LISBON])
    assert statuses(memory) == ["superseded", "active"]


def test_a_pinned_fact_is_never_retired(memory, model):
    model.verdict = replaces("Mudei-me")
    memory.remember("I live in Berlin.", at=JANUARY, pinned=True)
    memory.retain([said(BRAGA, JUNE)])
    assert statuses(memory) == ["disputed", "disputed"]


def test_a_pair_restored_while_the_model_runs_is_left_alone(memory, model):
    (berlin,) = memory.retain([BERLIN]).facts
    model.verdict, model.before = replaces("moved to"), {"verdicts": lambda: memory.restore(berlin.id)}
    memory.retain([LISBON])
    assert memory.tend().pending_reviews == 0
    assert statuses(memory) == ["disputed", "disputed"]


@pytest.mark.parametrize(
    ("strategy", "verdict", "expected"),
    [("keep_both", replaces("Mudei-me"), ["active", "active"]), ("newest", BOTH_HOLD, ["superseded", "active"])],
)
def test_what_the_user_settled_stays_settled(memory, model, strategy, verdict, expected):
    memory.retain([said(PORTO, JANUARY)])
    model.verdict, model.before = verdict, {"verdicts": lambda: memory.resolve(memory.conflicts()[0], strategy)}
    memory.retain([said(BRAGA, JUNE)])
    assert memory.tend().pending_reviews == 0
    assert statuses(memory) == expected


def test_a_fact_erased_while_it_is_judged_retires_nothing(memory, model):
    memory.retain([said(PORTO, JANUARY)])
    model.verdict = replaces("Mudei-me")
    model.before = {"verdicts": lambda: memory.erase(memory.conflicts()[0].records[1].id)}
    assert memory.retain([said(BRAGA, JUNE)]).problems == ()
    assert statuses(memory) == ["active"]


def test_a_failed_judgement_is_retried(memory, model):
    memory.retain([said(PORTO, JANUARY)])
    model.verdict, model.replies = replaces("Mudei-me"), [model.default, "I would rather not."]
    assert memory.retain([said(BRAGA, JUNE)]).problems
    assert (memory.stats().pending_reviews, memory.tend().reviewed) == (1, 1)
    assert statuses(memory) == ["superseded", "active"]
