"""The English of coding sessions: what a prompt asks of the work log, and which sentences are worth keeping."""

import re

ASKS_FOR_FILES = re.compile(r"\b(?:files?|modules?|components?|where(?:'s)?|touch(?:ed)?|edit(?:ed)?|changed)\b", re.I)
ASKS_FOR_COMMANDS = re.compile(
    r"\b(?:run|ran|commands?|steps|scripts?|again|another|same as|like (?:before|yesterday|last)|last time"
    r"|how (?:do|did) (?:i|we|you))\b",
    re.I,
)
ASKS_OF_FAILURE = re.compile(
    r"\b(?:fail\w{0,4}|errors?|broke|broken|crash\w{0,3}|reject\w{0,3}|complain\w{0,3}|wrong|w(?:on|ouldn)'t)\b", re.I
)
ASKS_HOW_TO_CHECK = re.compile(
    r"\b(?:run|how (?:do|can) (?:i|we|you)|how to|commands? (?:\w{1,12} ){0,3}(?:to|for)) (?:\w{1,12} ){0,2}"
    r"(?P<check>test|build|compile|lint|type ?check|check)(?:s|er|ing)?\b",
    re.I,
)
THE_WHOLE_PROJECT = re.compile(r"\b(?:project|repo(?:sitory)?|code(?:base)?|app|everything|suite|locally)\b", re.I)

GOES_ON = re.compile(
    r"(?:(?:ok|yes|please)[,.]? )?(?:continue|proceed|go on|carry on|keep going)(?: please)?\W{0,3}", re.I
)
"""Matches the whole of a request that only tells the agent not to stop."""
ANNOUNCES = re.compile(
    r"(?:(?:ok|okay|now|so|but|and|first|next|then|also|good|great)\b[,.]? {1,2}){0,2}(?:let me|let's|i'll|i will)\b"
    r"|(?:and |also |now |next,? )(?:update|fix|add|check|find|run|do|the|verify)\b[^\n]{0,60}:$",
    re.I,
)
"""Matches a sentence in which an assistant only says what it is about to do."""
PLEASANTRY = re.compile(
    r"(?:(?:you're|you are) (?:\w{1,12} )?right|(?:good|great) (?:catch|idea|point|question)|perfect|great|excellent"
    r"|done|good|got it|exactly|agreed|yes|ok|oops|aha|ah|fixed|found it|summary)\W{0,3}$",
    re.I,
)
EXPLAINS = re.compile(
    r"\b(?:the (?:\w{1,12} )?(?:issue|problem|bug|cause|culprit|fix|reason|error)|because|caus(?:e[ds]?|ing)|turns out"
    r"|found it|that's why|instead of|no longer|never|doesn't|isn't|wasn't|didn't|missing|needs? to|should be|must)\b",
    re.I,
)
"""Found in a sentence that gives a cause or a remedy."""
CONFIRMS = re.compile(
    r"(?:\S{1,12} ){0,3}(?:that(?:'s| was| did| fixed| solved) it|that (?:works|worked)|(?:it )?works(?: now)?\b"
    r"|now it works|fixed\b)",
    re.I,
)
"""Matches a person's message that says that the remedy before it worked."""
CORRECTS = re.compile(
    r"(?:^|[.!?,;] |\n)(?:no|nope|stop|wrong|not|again)\b|\b(?:never|always|must|don't|do not|dont|should(?:n't| not)?"
    r"|i (?:said|told you|asked)|instead|make sure)\b",
    re.I,
)
"""Found in a person's message that lays down how things are to be done."""
LAYS_DOWN = re.compile(
    r"\b(?:never|always|must|do not|make sure|from now on|i (?:said|told you))\b|(?<!\bi )(?<!\bwe )\bdon'?t\b"
    r"|(?:^|[.!?,;] |\n)(?:no|stop) (?!\bneed\b|\bidea\b)\w",
    re.I,
)
"""The like, where it is plainly a rule and more than a remark on the task in hand."""
STANDS = re.compile(
    r"\b(?:must|should) (?:never|always) (?!happen\b)|(?:^|[,;:] |\band |\bplease )(?:never|always) (?!mind\b)\w"
    r"|\b(?:don'?t|do not) ever\b|\bfrom now on\b",
    re.I,
)
"""Found in a sentence whose own words say that it is to hold for good."""
