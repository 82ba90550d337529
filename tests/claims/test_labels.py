import pytest

from engrain import Memory

SHAPES = """note {n}|Locker 100{n}|fact number {n}|worker 1 fact {n}|worker {n} fact {m}|Message {n} about cooking
This is note {n}|Note {n}: I like tea|I have item {n}|user {n} lives in city {m}|key{n} = value{n}|key{n} is value{n}
Ticket {n} is open|Ticket #{n} is due on {m} May|Test {n} passed|Run {n} took {m} seconds|Order {n} costs ${m}
Plan {a} costs {n} euros|Option {a} is cheap|I live in city {n}|My note {n} is about tea|Memory {n}|item-{n} is red
user_{n} works at Firm{m}|Person{n} lives in City{m}|I like tea {n}|I like tea ({n})|{n}: I like tea|[{n}] I like tea
Fact {n}: the sky is blue|Entry {n}: my rent is {m}00|The server {n} runs on port 80{m}|Room {n}{a} is locked
I wrote chapter {n}|I am reading chapter {n}|My locker is locker {n}|The value of counter {n} is {m}|thread {n} item {m}
Customer {n} prefers email|My friend {n} is {m}0|Step {n}: use the blue key|Day {n}: I ran {m} km|I own widget {n}
Record {n} of the batch|Writer {n} wrote line {m}|Sensor {n} reads {m} degrees|The meeting {n} is at {m}pm|{n}
Task {n} is now done|I moved box {n} to shelf {m}|hello {n}|my fact {n}|Version note {n}
The user likes topic {n}|Remember item {n}|Update {n}|Sorry about bug {n}|Project {a} uses Postgres|new note {n}
This is test message number {n}|fact {n} from process {m}|Log line {n}|I finished task {n}|I cancelled order {n}
I practised the cello before breakfast, day {n}"""


def texts(shape):
    return [shape.format(n=n, m=n + 2, a="ABCD"[n]) for n in range(4)]


@pytest.fixture(scope="module")
def store():
    with Memory(":memory:", embedder="none") as memory:
        yield memory


@pytest.mark.parametrize("shape", SHAPES.replace("\n", "|").split("|"))
def test_labelled_texts_stay_apart(store, shape):
    noted, told = store.scoped(f"noted {shape}"), store.scoped(f"told {shape}")
    for text in texts(shape):
        noted.remember(text)
        # A label that only numbers the message is no part of the fact that it states.
        if ":" not in shape and "I like tea" not in shape:
            told.retain([{"role": "user", "content": text}])
    assert sorted(fact.text for fact in noted.records(status=None)) == texts(shape)
    for memory in (noted, told):
        for fact in memory.records(level="fact", status=None):
            assert fact.status in ("active", "quarantined")
            assert len(fact.sources) <= 1


@pytest.mark.parametrize("text", ["note 0", "Message 1 about cooking"])
def test_a_plain_note_is_a_fact(store, text):
    assert store.remember(text).kind == "fact"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Ticket 12 is open", "Ticket 12 is closed now"),
        ("My desk is in room 12", "My desk is now in room 14"),
        ("The API runs on port 8080", "The API runs on port 9090"),
    ],
)
def test_a_labelled_thing_can_still_change(store, old, new):
    memory = store.scoped(old)
    first = memory.remember(old)
    memory.remember(new)
    assert memory.get(first.id).status == "superseded"
