import subprocess
import sys
from datetime import date, datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engrain.text.dates import asked_about, expressions, occurred

NOW = datetime(2024, 5, 15, 10, 30)  # a Wednesday


def table(rows):
    """Lines of `text | first [last]`."""
    cases = []
    for row in rows.strip().splitlines():
        text, days = row.split(" | ")
        ends = [date.fromisoformat(day) for day in days.split()]
        cases.append(pytest.param(text.strip(), (ends[0], ends[-1]), id=text.strip()))
    return cases


MESSAGES = """
    We sold the piano YESTERDAY | 2024-05-14
    saw her yday | 2024-05-14
    exam tmrw!! | 2024-05-16
    yesterday’s meeting ran long | 2024-05-14
    I slept badly last night | 2024-05-14
    Dinner with Ana tonight | 2024-05-15
    The van came this morning | 2024-05-15
    It arrived the day before yesterday | 2024-05-13
    We leave the day after tomorrow | 2024-05-17
    I called two hours ago | 2024-05-15
    twenty-one days ago I quit | 2024-04-24
    I fell a couple of days ago | 2024-05-13
    I fell a few days back | 2024-05-10 2024-05-13
    It broke 2 or 3 days ago | 2024-05-12 2024-05-13
    We met a fortnight ago | 2024-04-29 2024-05-05
    We met 3 wks ago | 2024-04-22 2024-04-28
    We met six months ago | 2023-11-01 2023-11-30
    We met half a year ago | 2023-11-01 2023-11-30
    We met a year and a half ago | 2022-11-01 2022-11-30
    We met ten years ago | 2014-01-01 2014-12-31
    We met a year ago today | 2023-05-15
    The results come in five days | 2024-05-20
    In 3 days I fly home | 2024-05-18
    I booked the test and it is in 3 days | 2024-05-18
    I retire in two years' time | 2026-01-01 2026-12-31
    Ten days from now I am free | 2024-05-25
    It opens a week from tomorrow | 2024-05-23
    It opens two weeks from Friday | 2024-05-31
    I saw her last week | 2024-05-06 2024-05-12
    I was ill the week before last | 2024-04-29 2024-05-05
    I am away the week after next | 2024-05-27 2024-06-02
    I fixed it earlier this week | 2024-05-13 2024-05-15
    We camped last weekend | 2024-05-11 2024-05-12
    We camped over the weekend | 2024-05-11 2024-05-12
    We are camping this weekend | 2024-05-18 2024-05-19
    We are camping next weekend | 2024-05-25 2024-05-26
    Sales fell last quarter | 2024-01-01 2024-03-31
    It is due at the end of the month | 2024-05-21 2024-05-31
    I move early next year | 2025-01-01 2025-04-30
    I swam last Wednesday | 2024-05-08
    I swam last Monday | 2024-05-13
    I swam on Friday | 2024-05-10
    On Friday I swam | 2024-05-10
    I'll swim on Friday | 2024-05-17
    My interview is on Monday | 2024-05-20
    I'm so excited about Saturday | 2024-05-18
    I booked a table for Friday | 2024-05-17
    I was ill but I'm flying on Friday | 2024-05-17
    I just found out I start on Monday | 2024-05-20
    I was told that my exam is on Friday | 2024-05-17
    I have surgery on March 3 | 2025-03-03
    I ran 5 km on May 2 and 3 km on May 4 | 2024-05-02
    see you next tues | 2024-05-21
    I swam on Monday last week | 2024-05-06
    Next week on Friday we close | 2024-05-24
    We married on 8th May, 2023 | 2023-05-08
    We married on Monday, May 8, 2023 | 2023-05-08
    We married on the twenty-first of June | 2023-06-21
    We married on Dec. 5 | 2023-12-05
    we married on may 5 | 2024-05-05
    we married in may | 2024-05-01 2024-05-31
    We married on March 3rd last year | 2023-03-03
    I start on 3 March | 2025-03-03
    It is on 29 February | 2028-02-29
    I paid on the 3rd | 2024-05-03
    I will pay on the 3rd | 2024-06-03
    Signed 2023-11-20 | 2023-11-20
    Signed 25/12/2023 | 2023-12-25
    Signed 12/25/2023 | 2023-12-25
    Signed on 12/25/23 | 2023-12-25
    Signed 03.04.2023 | 2023-04-03
    Signed 12-Mar-2023 | 2023-03-12
    I left last May | 2023-05-01 2023-05-31
    I left in Sept '21 | 2021-09-01 2021-09-30
    I left in mid-March | 2024-03-11 2024-03-20
    I left in late 2019 | 2019-09-01 2019-12-31
    I was born in 1987 | 1987-01-01 1987-12-31
    I grew up in the 1990s | 1990-01-01 1999-12-31
    We sailed last summer | 2023-06-01 2023-08-31
    We skied last winter | 2023-12-01 2024-02-29
    We skied in winter 2021/22 | 2021-12-01 2022-02-28
    We launch in Q3 | 2024-07-01 2024-09-30
    We launched in Q4 2022 | 2022-10-01 2022-12-31
    He proposed on New Year's Eve | 2023-12-31
    He proposed last Christmas | 2023-12-25
    I am away June 3-7 | 2024-06-03 2024-06-07
    I am away from 3 to 7 June | 2024-06-03 2024-06-07
    I was away from December 28 to January 3 | 2023-12-28 2024-01-03
    I will be away from Friday to Monday | 2024-05-17 2024-05-20
    I taught there from 2015 to 2019 | 2015-01-01 2019-12-31
    I have run since March | 2024-03-01 2024-05-15
    I've had a cough for the past few weeks and saw a doctor yesterday | 2024-05-14
    I resigned yesterday and start tomorrow | 2024-05-14
"""

QUERIES = """
    what happened yesterday | 2024-05-14
    What did I buy in May 2023? | 2023-05-01 2023-05-31
    Where was I on 8th May, 2023? | 2023-05-08
    trips in June | 2023-06-01 2023-06-30
    What will I do in June? | 2024-06-01 2024-06-30
    What is the book I read on Friday? | 2024-05-10
    What will I start on Friday? | 2024-05-17
    What did I have on Friday? | 2024-05-10
    What am I doing on Friday? | 2024-05-17
    What do I have on Friday? | 2024-05-17
    Any tips for this weekend? | 2024-05-18 2024-05-19
    What did I do this weekend? | 2024-05-11 2024-05-12
    Who came in the first week of June? | 2023-06-01 2023-06-07
    Who came in the last week of March 2023? | 2023-03-25 2023-03-31
    Who came on the second weekend of April? | 2024-04-13 2024-04-14
    Who came on the last Friday of April? | 2024-04-26
    Who came in the first half of 2022? | 2022-01-01 2022-06-30
    Who came on the Friday before 8 May 2023? | 2023-05-05
    Who came the week before 8 May 2023? | 2023-05-01 2023-05-07
    Who called last Tuesday? | 2024-05-14
    Who called two weeks ago? | 2024-04-29 2024-05-05
    Who called on the Monday two weeks ago? | 2024-04-29 2024-05-05
    What did I read in the past 3 months? | 2024-02-15 2024-05-15
    What did I read in the last month? | 2024-04-15 2024-05-15
    What did I read last month? | 2024-04-01 2024-04-30
    summer 2022 | 2022-06-01 2022-08-31
    What changed between March and June 2022? | 2022-03-01 2022-06-30
    What changed between 3 March and 9 April? | 2024-03-03 2024-04-09
    What changed between August 11 and August 15 2023? | 2023-08-11 2023-08-15
    What changed in January and February? | 2024-01-01 2024-02-29
    What changed since March? | 2024-03-01 2024-05-15
    What changed since last week? | 2024-05-06 2024-05-15
"""

NO_DATE = [
    "May I ask something?",
    "This may help, and these 2 may differ",
    "We march on",
    "The troops march 20 miles",
    "It must fit in 2048 tokens",
    "It comes in 2000 pieces",
    "It finished in 2000 ms",
    "Upgrade from 2048 to 4096",
    "Upgrade to version 2023.10.15",
    "Upgrade to 1.12.2023",
    "Use gpt-4o-2024-08-06",
    "It listens on port 2020",
    "It sold for $2019",
    "The last week of the trip was wet",
    "It was my last year at school",
    "It was our last night in Rome",
    "I swim every Monday",
    "I swim on Mondays",
    "I swim every Monday and Thursday",
    "I swim every other Friday",
    "I swim Monday to Friday every week",
    "We sat in the sun",
    "The Sun is a star",
    "I had lunch with April and a gift from June",
    "I read it in three days",
    "I live on the 3rd floor",
    "Add 1/2 cup; we are on 24/7",
    "It is written in Spring Boot",
    "The answer is in Q2 of the survey",
    "Signed 01/02/2024",
    "Signed 31 June 2023",
    "We met 99999999 days ago",
    "start = date.today()",
    "Open notes/2023-11-20.md",
    "See https://example.com/2023/11/20/today",
    "Run `git log --since yesterday`",
    "```\nsleep until tomorrow\n```",
    "2023-11-20 10:15:02 worker started",
    "2023-11-20 ERROR worker stopped",
    '{"created": "2023-11-20"}',
    "",
]


@pytest.mark.parametrize(("text", "days"), table(MESSAGES))
def test_message(text, days):
    assert occurred(text, NOW) == days


@pytest.mark.parametrize(("text", "days"), table(QUERIES))
def test_query(text, days):
    assert asked_about(text, NOW) == days


@pytest.mark.parametrize("text", NO_DATE)
def test_no_date(text):
    assert occurred(text, NOW) is None
    assert asked_about(text, NOW) is None


def test_counts_from_the_local_day():
    late = datetime(2024, 3, 1, 23, 30, tzinfo=timezone(timedelta(hours=-8)))
    assert occurred("yesterday", late) == (date(2024, 2, 29), date(2024, 2, 29))


def test_spans_point_into_the_original_text():
    text = "İİ left in late March. `x` Back since Monday, off again Tomorrow"
    found = [(text[e.start : e.end], e.definite) for e in expressions(text, NOW)]
    assert found == [("late March", True), ("since Monday", False), ("Tomorrow", True)]


def test_finds_a_date_at_the_end_of_a_long_text():
    assert occurred("and so on " * 20_000 + "until tomorrow", NOW) == (date(2024, 5, 16), date(2024, 5, 16))


def test_reading_stops_at_the_stated_limit():
    assert occurred("It was a long day. " * 2_000 + "I left yesterday.", NOW)
    assert occurred("It was a long day. " * 3_000 + "I left yesterday.", NOW) is None


@pytest.mark.parametrize("piece", ["may ", "1", "1/", " ", "`", "a", "last ", "in a ", "\0", "\ud800", "."])
def test_hostile_text_has_no_date(piece):
    assert occurred("may week 1 " + piece * (50_000 // len(piece)), NOW) is None


VOCABULARY = sorted({*(MESSAGES + QUERIES).split(), "0", "99999", "9999-12-31", "0001-01-01", "İ", "٣"})


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.sampled_from(VOCABULARY) | st.text(max_size=3), max_size=12).map(" ".join),
    st.datetimes() | st.sampled_from([datetime.min, datetime.max]),
    st.booleans(),
)
def test_any_text_gives_ordered_spans_and_days(text, said, query):
    end = 0
    for expression in expressions(text, said, query=query):
        assert end <= expression.start < expression.end <= len(text)
        assert expression.days[0] <= expression.days[1]
        end = expression.end


@pytest.mark.parametrize("said", [datetime.min, datetime.max])
def test_the_ends_of_the_calendar(said):
    found = expressions(MESSAGES + QUERIES, said)
    assert (said.date(), said.date()) in [expression.days for expression in found]


def test_import_compiles_no_pattern():
    code = "from engrain.text.dates.patterns import compiled; print(compiled.cache_info().currsize)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "0"
