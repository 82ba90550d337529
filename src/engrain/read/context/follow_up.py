"""Rewords a follow-up, such as "where does she work?", so that it can be searched for without its conversation."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from engrain.core.scope import Scope
from engrain.graph.stated import Moment
from engrain.graph.view import View
from engrain.read.context.conversation import Turn
from engrain.text import block
from engrain.text.analysis import term_hash
from engrain.text.english import follow_ups as english
from engrain.text.english.chatter import CHATTER
from engrain.text.english.people import MEN, PEOPLE, WOMEN
from engrain.text.english.requests import ASKING
from engrain.text.english.vocabulary import HE, SHE, THEY
from engrain.text.lexicon import look_up
from engrain.text.names import proper_names
from engrain.text.passages import sentences
from engrain.text.phrases import phrases, title
from engrain.text.secrets import redact
from engrain.text.terms import terms, words

_TURNS_READ = 8
_CHARACTERS_READ = 1000
# A prompt with more terms than this says enough of its own.
_MOST_OWN_TERMS = 6
_MOST_PEOPLE, _MOST_PHRASES, _NAMES_TRIED = 2, 3, 8
_RARE = 0.6
_PRONOUNS = SHE | HE | THEY
_WORD = re.compile(r"\w+(?:['’]\w+)?")
_TIE = re.compile(rf"\b(?i:(?:my|our) (?:\w+ )??({'|'.join(sorted(PEOPLE))}))\b(?:,? ([A-Z]\w+))?")


class _Person(NamedTuple):
    wording: str
    tie: str = ""


def standalone(scope: Scope, prompt: str, turns: Sequence[Turn]) -> str:
    """Returns the prompt with whom or what it points back at. One that stands alone is returned as it is."""
    own = set(terms(prompt[:_CHARACTERS_READ])) - CHATTER
    if not turns or len(own) > _MOST_OWN_TERMS or len(prompt) > _CHARACTERS_READ:
        return prompt
    said = words(prompt)
    if not (own or "?" in prompt or not ASKING.isdisjoint(said)):
        return prompt  # "Thanks, that's it" and "yes, do it" ask for nothing.
    pointer = _pointer(prompt, said)
    if not (pointer or english.CARRIES_ON.match(" ".join(said)) or ASKING.issuperset(said)):
        return prompt
    earlier = list(_earlier(scope, prompt, turns))
    if pointer in _PRONOUNS | english.OTHERS and (people := _latest_people(scope, earlier, pointer)):
        return _with_people(prompt, pointer, " and ".join(person.wording for person in people))
    subject = next(filter(None, (_subject(text, own) for text in earlier)), "")
    return f"{prompt} ({subject})" if subject else prompt


def _pointer(prompt: str, said: Sequence[str]) -> str:
    """Returns the prompt's first pronoun, unless the prompt has named something before it that it may stand for."""
    named = {word for name in proper_names(prompt) for word in words(name)}
    for word in said:
        if word in _PRONOUNS or word in english.THINGS or word in english.OTHERS:
            return word
        if word[0] in english.OTHERS and not word[0].isascii():
            return word[0]  # In a script without spaces it begins a longer run.
        if word in english.DETERMINERS or word in named:
            # "What is the name of her dog?" still asks about someone, unless it has spoken of a person.
            has_person = named or not PEOPLE.isdisjoint(said[: said.index(word) + 3])
            later = (each for each in said if each in SHE or each in HE)
            return "" if has_person else next(later, "")
    return ""


def _earlier(scope: Scope, prompt: str, turns: Sequence[Turn]) -> Iterator[str]:
    """Yields what was said lately, the latest exchange first. In each, the user's words come before the reply."""
    settings = scope.settings
    replies: list[str] = []
    for turn in [turn for turn in turns if turn.role in ("user", "assistant")][: -_TURNS_READ - 1 : -1]:
        text = block.without_blocks(turn.text).strip()[: 20 * _CHARACTERS_READ]
        if text == prompt:
            continue
        # Before it is cut up, since a piece of a secret is not recognised.
        text = (redact(text, settings.secret_patterns) if settings.redact_secrets else text)[:_CHARACTERS_READ]
        replies.append(text)
        if turn.role == "user":
            yield from reversed(replies)
            replies = []
    yield from replies


def _latest_people(scope: Scope, earlier: Sequence[str], pronoun: str) -> list[_Person]:
    """Returns those in the latest text that names anyone whom the pronoun may stand for."""
    unlike = MEN if pronoun in SHE else WOMEN if pronoun in HE else frozenset()
    for text in earlier:
        if people := [person for person in _people(scope, text) if person.tie not in unlike]:
            return people[:_MOST_PEOPLE]
    return []


def _people(scope: Scope, text: str) -> list[_Person]:
    """Returns whom the text speaks of: by their tie to the speaker, else as memory knows them, else by a name."""
    tied = [_Person(found[0], found[1].casefold()) for found in _TIE.finditer(text)]
    rest = _TIE.sub(",", text)
    names = proper_names(rest)[:_NAMES_TRIED]
    # A name may be typed without its capital, or be a common word at the start of a sentence.
    loose = [word.partition("'")[0] for word in _WORD.findall(rest.replace("’", "'")) if _may_be_name(word)]
    types = _types(scope, list(dict.fromkeys([*names, *loose]))[: 2 * _NAMES_TRIED])
    known = [name for name, type in types.items() if type == "person"]
    unknown = [name for name in names if name not in types and not _names_a_thing(rest, name)]
    return tied + [_Person(name) for name in known or ([] if tied else unknown)]


def _may_be_name(word: str) -> bool:
    return any(word[0].isupper() or look_up(term_hash(term)).rarity >= _RARE for term in terms(word)[:1])


def _types(scope: Scope, names: Sequence[str]) -> dict[str, str]:
    """Returns the type of each name that memory knows. A speaker is a person."""
    with scope.index() as index:
        speakers = {name for name in names if all(index.speakers.named(term_hash(term)) for term in terms(name))}
    with scope.read(snapshot=False) as reader:
        view = View(scope.store, reader, Moment(scope.now(), None))
        entities = {name: view.entity(name) for name in names}
    return {
        name: entity.type if entity and name not in speakers else "person"
        for name, entity in entities.items()
        if entity or name in speakers
    }


def _names_a_thing(text: str, name: str) -> bool:
    before = words(text.partition(name)[0])[-1:]
    return not english.BEFORE_A_THING.isdisjoint(before) or CHATTER.issuperset(terms(name))


def _with_people(prompt: str, pronoun: str, people: str) -> str:
    for word in _WORD.finditer(prompt):
        if words(word[0]) == [pronoun]:
            owns = pronoun in ("his", "their") or (pronoun == "her" and terms(prompt[word.end() :]))
            return prompt[: word.start()] + people + ("'s" if owns else "") + prompt[word.end() :]
    return f"{prompt} ({people})"


def _subject(text: str, own: set[str]) -> str:
    """Returns the few phrases that say best what the text is about."""
    found = (phrase for start, end in sentences(text) for phrase in phrases(text[start:end], own))
    return title({phrase.key: phrase for phrase in sorted(found, key=lambda phrase: phrase.weight)}, _MOST_PHRASES)
