"""The English by which a query shows what kind of answer it wants."""

import re

from engrain.text.english.vocabulary import MY_AND_OUR, word_set
from engrain.text.terms import characters_and_pairs, terms

# Each is tried at the start of each of the query's words, which are in lower case and joined by single spaces.
CUES = {
    name: re.compile(rf"\b(?=\w)(?:{pattern})")
    for name, pattern in {
        "when": r"^when\b|when (?:did|was|were|is|will|do)\b|(?:what|which) (?:day|date|month|year|time)\b"
        r"|how long\b|how many (?:days|weeks|months|years)\b",
        "amount": r"how (?:many|much|long|old|often|far)\b|(?:total|number|amount|price|cost)\b",
        "name": r"^(?:who|where)\b|(?:name|names|named|called|which)\b",
        "advice": r"(?:recommend(?:ations?)?|suggest(?:ions?)?|advice|advise|tips?|ideas?|options)\b"
        r"|(?:should|can|could|shall) (?:i|we)\b|(?:i|we) (?:should|could|can)\b|how (?:do|would) (?:i|we)\b"
        r"|would you\b|(?:help|find) (?:me|us)\b|(?:best|good|great)\b.{0,200} (?:to|for|in)\b"
        r"|^(?:i|we) (?:need|want)\b|looking (?:for|to)\b|^(?:plan|pick|choose)\b",
        "own": r"(?:i|me|my|mine|we|our|us)\b",
        "possessive": r"(?:my|mine|our)\b|(?:did|have|had|was|were|am) (?:i|we)\b|w\w+ do (?:i|we)\b",
        "past": r"(?:did|was|were|had|have|has|ago|before|earlier|previous)\b",
        "numbered": r"\w*\d",
        "bygone": r"(?:did|was|were|had|ago|before|earlier|previous(?:ly)?|originally|at first|used to)\b",
        "any time": r"(?:have|has) \w+ ever\b|(?:days|weeks|months|years|long|time)\b.{0,30} between\b",
        "assistant": r"you(?:'ve| have| had)? (?:\w+ed|said|told|gave|made|wrote|sent|came)\b|did you\b"
        r"|your (?:\w+ )?(?:answer|advice|reply|response|suggestions?|recommendations?)\b"
        r"|(?:our|the) (?:previous|last|earlier) (?:chat|conversation|discussion)\b",
        "summary": r"(?:summari[sz]e|summary|recap|overview|sum up|rundown)\b"
        r"|(?:progress(?:ed)?|evolved?|developed|changed)\b.{0,200} (?:over time|so far)\b"
        r"|(?:progressed|evolved|developed) (?:over|across|since|through(?:out)?)\b",
        "sequence": r"(?:in (?:what|which) order|the order (?:in which|of|that)|in order(?! to| for)|timeline of)\b"
        r"|chronolog|(?:first|earliest|oldest) to (?:last|latest|newest)\b",
        "several": r"^(?:list|count|enumerate)\b|(?:you|please) list\b|(?:a list of|all (?:of )?(?:the|my|our))\b"
        r"|how many (?!(?:seconds|minutes|hours|days|weeks|months|years)\b)|(?:in total|altogether)\b",
        "general": r"^(?:explain|define|describe|translate|convert|calculate|compute|solve|write|compare|spell)\b"
        r"|difference between\b|^(?:what(?:'s| is) an?|how (?:does|do|is|are) (?!i\b|we\b|my\b))",
    }.items()
}

# Other scripts are kept out of `terms` here, since its pattern for them is slow to compile.
FRAMING = frozenset(
    terms("""
    say tell talk speak discuss mention chat conversation remind remember recall happen go going know think
    kind type sort thing anything something everything please recommend recommendation suggest suggestion
    advice tip idea help good best great way many total need want get like would also use recent recently
    summarise summarize summary recap overview rundown chronological chronologically
    """)
).union(*map(characters_and_pairs, word_set("的 了 是 在 吗 呢 我 你 什么 哪里 怎么 の は を に が です ます か")))
"""Terms that frame a question, whatever it is about."""

SMALL_TALK = frozenset(
    terms("""
    hi hello hey hiya howdy yo sup greetings morning afternoon evening night goodnight day today bye goodbye
    farewell later soon see care take thanks thank thx ty cheers appreciate welcome please sorry ok okay k
    alright right sure yes yeah yep yup nope nah fine cool nice good great awesome perfect excellent wonderful
    lovely brilliant amazing sounds works makes sense got understood noted agreed exactly fair enough lol haha
    hehe wow oh ah hmm um uh well hope lot really mind never worries problem go going ahead continue carry
    keep proceed done now wait second moment help helpful let
    hola gracias bonjour merci hallo danke ciao
    """)
).union(word_set("привет спасибо"), *map(characters_and_pairs, word_set("你好 谢谢 こんにちは ありがとう 안녕하세요")))
"""A prompt of these terms alone asks for nothing."""

RULING = terms("always never")
"""Terms by which an instruction says that it stands."""
PREFERRING, WHENEVER = terms("prefer whenever")
CHANGING = terms("""
    now instead anymore change switch swap move replace rename update revise adjust upgrade cancel reschedule postpone
    push extend increase raise reduce lower drop actually
""")
"""Terms by which a statement says that it replaces an earlier one."""

BEFORE_AN_OWNER = MY_AND_OUR | word_set("does is")
"""The word after one of these may name whom a question is about."""
PROPOSING = word_set("""
    let's lets should shall try trying going gonna will i'll we'll can could please want plan planning about need
    maybe again ok okay safe time next upgrade update bump install run deploy switch change enable disable
""")
"""A prompt with one of these may propose to do something."""
