from datetime import date, datetime, timedelta, timezone

import pytest

from engrain import Hit, Kind, Level, Record
from engrain.serialise import to_json


def test_nested_results_become_plain_values():
    at = datetime(2025, 6, 12, 9, 30, tzinfo=timezone(timedelta(hours=2)))
    record = Record(
        id="1", scope="ana", text="Moved", level=Level.FACT, kind=Kind.EVENT, at=at, recorded_at=at, valid_from=at,
        occurred=(date(2025, 6, 2), date(2025, 6, 8)),
    )  # fmt: skip
    hit = to_json(Hit(record=record, score=0.5, why={"words": 1.0}, refs=("m1",)))
    plain = hit.pop("record")
    assert hit == {"score": 0.5, "why": {"words": 1.0}, "outdated": False, "refs": ["m1"], "explanation": None}
    assert (plain["at"], plain["occurred"]) == ("2025-06-12T09:30:00+02:00", ["2025-06-02", "2025-06-08"])
    assert type(plain["level"]) is str


def test_an_unknown_type_is_refused():
    with pytest.raises(TypeError, match="bytes"):
        to_json({"vector": b"\0"})
