"""A small life to organise: a few topics, each of which comes up on several days."""

from datetime import UTC, datetime, timedelta

from engrain.api.memory import scope_of
from engrain.manage.hierarchy import organise

TOPICS = {
    "sourdough": [
        "I fed my sourdough starter with rye flour this morning.",
        "The sourdough loaf needs a hotter oven for a crisp crust.",
        "My sourdough dough rose overnight in the rye flour basket.",
        "A steamy oven gave the sourdough loaf a blistered crust.",
        "I shaped the sourdough dough and dusted the loaf with flour.",
        "My starter smells sour, so the sourdough loaf should rise in the oven.",
    ],
    "marathon": [
        "I ran thirty kilometres to train for the marathon.",
        "My marathon pace drops when my knee aches after twenty kilometres.",
        "The marathon coach wants a slower pace in training.",
        "I laced new running shoes for marathon training.",
        "My knee survived the marathon training in those running shoes.",
        "The coach timed my marathon pace over ten kilometres.",
    ],
    "cello": [
        "I practised the Bach suite on my cello with the new bow.",
        "My cello teacher corrected my bow grip in the Bach prelude.",
        "The cello strings need rosin before the recital.",
        "I tuned the cello strings for the Bach recital.",
        "My teacher lent me a cello bow and some rosin.",
        "The cello recital opens with the Bach prelude.",
    ],
}
START = datetime(2025, 3, 1, 9, tzinfo=UTC)


def talk(topic, *, day=0, minute=0, name=None, **fields):
    at = START + timedelta(days=day, minutes=minute)
    return [
        {"role": "user", "name": name, "content": f"{text[:-1]}, day {day}.", "at": at + timedelta(minutes=n)} | fields
        for n, text in enumerate(TOPICS[topic])
    ]


def live(memory, days=3):
    for day in range(days):
        messages = [message for n, topic in enumerate(TOPICS) for message in talk(topic, day=day, minute=6 * n)]
        memory.retain(messages, session=f"day {day}")


def organised(memory, *, dry_run=False, progress=None):
    return organise(scope_of(memory), dry_run=dry_run, progress=progress)


def ranked(memory, rank):
    level = "episode" if rank == "episode" else "theme"
    return [record for record in memory.records(level=level) if record.metadata["rank"] == rank]


def summaries(memory):
    return {r.id: (r.text, r.sources) for r in memory.records(status=None) if r.level in ("episode", "theme")}


def messages_under(memory, record):
    if record.level == "message":
        return [record]
    # A fact quotes its first source alone.
    sources = record.sources[:1] if record.level == "fact" else record.sources
    return [message for id in sources for message in messages_under(memory, memory.get(id))]


def counter(memory):
    with scope_of(memory).read() as reader:
        return reader.version().counter
