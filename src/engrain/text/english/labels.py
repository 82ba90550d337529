"""The English that stands before a colon at the start of a line, in chats and in what only looks like one."""

from engrain.text.english.vocabulary import WEEKDAYS, word_set
from engrain.text.terms import terms

HEADINGS = word_set("""
    title subject topic date time created updated exported exportedon generated participants source link url
""")
"""These head a transcript, and are nobody's name."""
FIELDS = HEADINGS | word_set("""
    name version description author from to cc email phone address status type id host port path value
""")
"""The labels of forms, mail and settings. One among a chat's speakers is no sign, but many are."""
SECTIONS = frozenset(
    terms("""
    note nb ps warning caution caveat important tip hint reminder todo update edit summary abstract overview
    introduction background context motivation goal objective purpose scope problem issue symptom cause diagnosis
    solution fix workaround method approach step result outcome finding observation conclusion verdict takeaway lesson
    decision action agenda attendee risk pro con advantage disadvantage benefit drawback example definition usage
    remark disclaimer reference chapter section appendix figure table theorem proof hypothesis deadline
    """)
) | frozenset(terms(" ".join(WEEKDAYS)))
"""The terms that head the parts of a note."""
SPEAKERS = frozenset(
    terms("""
    speaker person participant interviewer interviewee moderator host guest caller operator client support staff
    teacher student doctor patient coach manager friend mother father man woman child player narrator prompt response
    """)
)
"""The ordinary terms by which a transcript calls those who speak."""
