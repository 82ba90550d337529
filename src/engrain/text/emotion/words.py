"""Words that name a feeling, and how a text is cut into the words that the estimate reads."""

import re

_NAMING = {
    "joy": """happy happier happiest happiness glad joy joyful delighted delightful thrilled excited exciting ecstatic
        overjoyed elated love loved loving adore proud grateful thankful wonderful amazing awesome fantastic brilliant
        pleased cheerful enjoy enjoyed enjoying fun yay hooray congratulations congrats celebrate celebrating stoked
        😀 😃 😄 😁 😊 😍 🥰 🥳 🎉 ❤ 😂""",
    "sadness": """sad sadder sadly sadness unhappy miserable depressed depressing heartbroken heartbreaking devastated
        grief grieving mourning lonely loneliness cry cried crying tears hopeless disappointed disappointing sorrow
        gloomy regret despair homesick died funeral 😢 😭 😞 😔 💔 ☹""",
    "anger": """angry anger furious fury mad livid rage enraged outraged outrageous annoyed annoying irritated
        irritating frustrated frustrating frustration hate hated hates infuriating resent pissed fuming 😠 😡 🤬""",
    "fear": """afraid scared scary fear fears feared frightened frightening terrified terrifying terror anxious anxiety
        nervous worried worry worrying panic panicking panicked dread dreading horrified stressed overwhelmed
        😨 😰 😱""",
    "surprise": """surprised surprise surprising astonished astonishing amazed shocked shocking stunned unexpected
        unexpectedly unbelievable wow whoa omg speechless 😮 😲 🤯""",
    "disgust": """disgust disgusted disgusting gross revolting repulsive repulsed nauseating sickening vile yuck ew eww
        filthy nasty appalled 🤢 🤮""",
    "calm": """calm calmer calming relaxed relaxing relax peaceful serene tranquil soothing relieved restful cosy cozy
        contented 😌""",
}
FEELINGS = {word: label for label, words in _NAMING.items() for word in words.split()}
NEGATED = "~"

_NEGATIONS = frozenset({"not", "no", "never", "t", "cannot", "without", "hardly", "nothing", "dont", "isnt", "nor"})
_REACH = 3
_TOKEN = re.compile("[a-z]+|[!?.,\u2600-\u27bf\U0001f300-\U0001faff]")
_SPACED = bytes(byte if chr(byte).isalpha() or chr(byte) in "!?.," else 32 for byte in range(256))
# A long text shows its feeling at its ends, and reading only those keeps the cost fixed.
_END = 200


def words_of(text: str) -> list[str]:
    """Returns words, marks and emoji in lower case. Those just after a negation begin with `NEGATED`."""
    if len(text) > 2 * _END:
        text = f"{text[:_END].rpartition(' ')[0]} {text[-_END:].partition(' ')[2]}"
    words = _ascii_tokens(text) if text.isascii() else _TOKEN.findall(text.lower())
    if not _NEGATIONS.isdisjoint(words):
        reach = 0
        for place, word in enumerate(words):
            if word in _NEGATIONS:
                reach = _REACH
            elif reach and word not in "!?.," and word != "but":
                words[place], reach = NEGATED + word, reach - 1
            else:
                reach = 0
    return words


def _ascii_tokens(text: str) -> list[str]:
    """Returns what `_TOKEN` finds, in a third of the time."""
    spaced = text.lower().encode().translate(_SPACED).decode()
    return spaced.replace("!", " ! ").replace("?", " ? ").replace(".", " . ").replace(",", " , ").split()
