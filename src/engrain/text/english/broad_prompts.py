"""The English by which a prompt asks for the big picture."""

import re

from engrain.records import Kind
from engrain.text.english.vocabulary import I_AND_WE, MY_AND_OUR, THE_SPEAKER, word_set
from engrain.text.terms import terms

# Each is searched for in the prompt's words, in lower case and joined by single spaces.
SURVEYS = re.compile(
    r"\b(?:tell (?:me|us)|know|knows|remember|recall|learn|learned|learnt|everything|all|facts|information|info)"
    r" (?:\w+ ){0,2}about\b"
    r"|\b(?:summari[sz]e|summary|overview|recap|sum up|rundown|big picture|catch (?:me|us) up|fill me in|up to speed)\b"
    r"|^who(?:'s| is| am| are)\b|^describe\b|^introduce\b|^about\b|^what (?:am|is|are) \w+ like$"
    r"|\bwhat (?:kind|sort|type) of person\b|\bwhat (?:matters|is important) (?:most )?to\b|\bcares? (?:most )?about$"
)
DOINGS = re.compile(
    r"\b(?:been|am i|are we|is \w+|was i|were we) (?:\w+ )?(?:up to|doing|working|busy|focus\w*|talking|discussing)\b"
    r"|\b(?:going on|happening|new) (?:in|with)\b|\bleave off\b|\bleft off\b|\bwhere were we\b"
    r"|\bwhat (?:\w+ ){1,4}(?:(?:talk|talked|spoken|chat|chatted) about|discuss|discussed|work on|worked on)\b"
)
# What stands before and after the subject in "Give me a recap of ... from our chats, in order".
OVERVIEW_OPENING = re.compile(
    r"^.{0,80}?\b(?:summari[sz]e|sum up|summary|recap|overview|rundown|timeline|order)\b"
    r"(?: (?:of|on|in which|that|how|what|did|everything)\b){0,3}"
    r"(?: (?:i|we)(?: have|'ve)? (?:bring up|brought up|raised?|mention(?:ed)?|ask(?:ed)?|discuss(?:ed)?)\b"
    r"(?:(?: \w+){0,2} (?:of|about)\b)?)? "
    r"(?:(?:the )?(?:different |various )?(?:(?:steps|stages|parts|aspects) of )|different )?",
    re.IGNORECASE,
)
LIST_OPENING = re.compile(
    r"^(?:(?:can|could) you |please ){0,2}(?:list|count|enumerate)(?: all(?: of)?)? ", re.IGNORECASE
)
OVERVIEW_CLOSING = re.compile(
    r" (?:(?:in|from|over|across|during|through|throughout|based on) (?:all )?(?:our|my|these) "
    r"(?:(?:recent|past|previous|earlier|last|various) )?(?:conversation|chat|discussion|session)s?"
    r"|over time|so far|in (?:chronological )?order(?! to| for)"
    r"|(?:has|have) (?:progressed|evolved|developed|changed))\b",
    re.IGNORECASE,
)
AT_HAND = re.compile(r"(?:this|these|it|the (?:following|attached))\b", re.IGNORECASE)
ALL_THERE_IS = re.compile(r"^what (?:do|have|can) you (?:know|remember|learned|recall)$")
TELL_ME = re.compile(r"\b(?:tell|give|show) (?:me|us)\b")

OWN = THE_SPEAKER | MY_AND_OUR | {"us", "users"}
STATING = I_AND_WE | word_set("love like enjoy")
LATELY = frozenset(terms("lately recently recent latest current currently nowadays days now new ongoing"))

# The kinds of fact that each term asks for.
ASPECTS = {
    term: kinds
    for words, kinds in {
        "preference prefer like dislike taste interest hobby enjoy love favorite passion": {Kind.PREFERENCE},
        "goal plan ambition aim priority task todo": {Kind.GOAL, Kind.TASK},
        "instruction rule guideline constraint restriction requirement": {Kind.INSTRUCTION, Kind.CONSTRAINT},
        "belief believe opinion value view": {Kind.BELIEF},
        "profile background biography bio life history personality project topic theme habit routine activity": set(),
    }.items()
    for term in terms(words)
}
# Terms that frame a broad prompt, and say nothing of its subject.
WRAPPING = frozenset(
    terms("""
    tell know remember recall learn everything anything fact information info summarise summarize summary overview
    recap sum rundown big picture catch fill speed describe introduce kind sort type person work busy focus talk speak
    chat discuss discussion conversation go going happen leave left give show list get please hey hi ok okay quick brief
    briefly short little bit main key important general overall usually mostly personal standing open thing stuff
    far together already really user past previous memory known matter care
    """)
)
