"""The trained reader: messages in, claims out; pairs in, chances out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from engrain.claims.assembly import claims_of
from engrain.claims.claim import Claim, Mood, Said
from engrain.claims.judge import Pair
from engrain.claims.network import Task, shared_network, sigmoid, softmax
from engrain.claims.spans import Decoder, Span
from engrain.claims.tokens import Range
from engrain.claims.windows import pair_window, windows
from engrain.claims.worth import points_back
from engrain.text.terms import words

SHIPPED = Path(__file__).with_name("model")

# The least logit with which an input passes the sift.
_CHAT_FLOOR, _APPLY_FLOOR, _FLOOR, _NO_FLOOR = -2.0, -3.0, -5.0, -1e9
_LONGEST_ANSWER, _QUESTION_REACH = 80, 120
# The least scores of a span.
_PERHAPS_A_STATEMENT, _WORTH_A_SECOND_LOOK, _SURE_OF_A_NOTE = 0.2, 0.4, 0.7
_ENGLISH, _PERHAPS_ENGLISH = 0.7, 0.3
_SAMPLE = 400
_SHORTEST_SENTENCE = 4
# A window's logits take up to 70 KB, and a long message has 25 windows.
_WINDOWS_HELD = 256


class Review(NamedTuple):
    claims: list[Claim]
    """Faint ones too."""
    quoted: list[Range]
    """What the speaker pasted or drafted, and so does not claim."""
    is_english: bool


class ClaimReader:
    """Loads its model when first asked. Never call it while a write lock is held."""

    def __init__(self, folder: str = "") -> None:
        self._folder = Path(folder).expanduser() if folder else SHIPPED

    def version(self) -> str:
        """Returns a short name that differs between trainings."""
        return shared_network(self._folder).version

    def read(self, messages: Sequence[Said]) -> list[list[Claim]]:
        """Returns each message's claims in order, tentative ones too. Their spans do not overlap."""
        # The turn before doubles the cost, so it is read only with a likely answer, or once a pronoun needs it.
        first = [said if _may_answer(said) else said._replace(before="") for said in messages]
        spans: list[list[Span]] = [[] for _ in messages]
        for between_people, floor in ((True, _CHAT_FLOOR), (False, _FLOOR)):
            alike = [at for at, said in enumerate(first) if said.between_people is between_people]
            for at, found in zip(alike, self._spans([first[at] for at in alike], floor), strict=True):
                spans[at] = found
        again = [at for at, said in enumerate(messages) if said != first[at] and _looks_back(said, spans[at])]
        for at, found in zip(again, self._spans([messages[at] for at in again], _NO_FLOOR), strict=True):
            spans[at] = found
        return [claims_of(said, found) for said, found in zip(messages, spans, strict=True)]

    def read_notes(self, notes: Sequence[Said]) -> list[Claim]:
        """Returns one claim for the whole of each note. A note with no subject is about its speaker."""
        spans = self._spans(notes, _NO_FLOOR)
        return [_as_one(note, found) for note, found in zip(notes, spans, strict=True)]

    def read_note(self, text: str, speaker: str = "user") -> Claim:
        """Returns the claim of one note."""
        return self.read_notes([Said(text, speaker)])[0]

    def review(self, said: Said) -> Review:
        """Returns all that the reader sees in a message, for checking what a language model finds there."""
        decoders = [decoder for _, decoder in self._decoders([said], _NO_FLOOR)]
        spans = [span for decoder in decoders for span in decoder.spans()]
        claims = claims_of(said, [span for span in spans if span.score >= _PERHAPS_A_STATEMENT])
        return Review(claims, [where for decoder in decoders for where in decoder.quoted()], self.reads(said.text))

    def reads(self, text: str) -> bool:
        """Whether the text is English."""
        return self._known_share(text) >= _ENGLISH

    def judge(self, pairs: Sequence[Pair]) -> list[dict[str, float]]:
        """Returns each pair's chances by verdict; none for a pair that plainly has no bearing."""
        network = shared_network(self._folder)
        inputs = [pair_window(network.tokenizer, *pair) for pair in pairs]
        chances: list[dict[str, float]] = [{} for _ in pairs]
        for position, logits in network.run(inputs, Task.JUDGE, _FLOOR):
            chances[position] = dict(zip(network.labels["verdict"], softmax(logits["verdict"]).tolist(), strict=True))
        return chances

    def applies(self, request: str, facts: Sequence[str]) -> list[float]:
        """Returns each fact's chance that an answer to the request should heed it."""
        return self._chances([(fact, request) for fact in facts], Task.APPLY, "applies", _APPLY_FLOOR)

    def answers(self, question: str, passages: Sequence[str]) -> list[float]:
        """Returns each passage's chance of helping to answer. A passage is "Speaker: text"; some 50 words are read."""
        return self._chances([(question, passage) for passage in passages], Task.ANSWER, "answers", _NO_FLOOR)

    def _chances(self, pairs: Sequence[tuple[str, str]], task: Task, head: str, floor: float) -> list[float]:
        """Returns the head's chance for each pair of texts: 0 for one that the sift puts below `floor`."""
        chances = [0.0] * len(pairs)
        if pairs:
            network = shared_network(self._folder)
            inputs = [pair_window(network.tokenizer, first, second, (0, len(second))) for first, second in pairs]
            for position, logits in network.run(inputs, task, floor):
                chances[position] = float(sigmoid(logits[head])[0])
        return chances

    def _known_share(self, text: str) -> float:
        """Returns the share of the text's words that the vocabulary holds whole. One word alone tells nothing."""
        tokenizer = shared_network(self._folder).tokenizer
        said = [word.partition("'")[0] for word in words(text[:_SAMPLE]) if word.isalpha() or "'" in word]
        if len(said) < 2 and text.isascii():
            return 1.0
        return sum(len(tokenizer.tokens(word, 0, len(word))) == 1 for word in said) / max(len(said), 1)

    def _spans(self, messages: Sequence[Said], floor: float) -> list[list[Span]]:
        spans: list[list[Span]] = [[] for _ in messages]
        for number, decoder in self._decoders(messages, floor):
            found = spans[number]
            found += [span for span in decoder.spans() if not found or span.start >= found[-1].end]
        return spans

    def _decoders(self, messages: Sequence[Said], floor: float) -> Iterator[tuple[int, Decoder]]:
        """Yields a decoder for each window that passes the sift, with its message's number, in order."""
        if not any(said.text.strip() for said in messages):
            return
        network = shared_network(self._folder)
        every = (
            (number, window)
            for number, said in enumerate(messages)
            for window in windows(network.tokenizer, said.text, said.before)
            if _may_answer(said) or self._known_share(said.text[slice(*window.reads)]) >= _PERHAPS_ENGLISH
        )
        while cut := list(islice(every, _WINDOWS_HELD)):
            for position, logits in sorted(network.run([window for _, window in cut], Task.READ, floor)):
                number, window = cut[position]
                said = messages[number]
                yield number, Decoder(window, logits, network.labels, said.text, said.before)


def _may_answer(said: Said) -> bool:
    return len(said.text) <= _LONGEST_ANSWER and "?" in said.before[-_QUESTION_REACH:]


def _looks_back(said: Said, spans: Sequence[Span]) -> bool:
    return any(
        span.score >= _WORTH_A_SECOND_LOOK and span.referent is None and points_back(said, span) for span in spans
    )


def _as_one(note: Said, spans: Sequence[Span]) -> Claim:
    """Returns one claim for a whole note. Only a sure reading counts, lest a terse label be taken for a change."""
    read = claims_of(note, [span for span in spans if span.score >= _SURE_OF_A_NOTE])
    claims = [claim for claim in read if not claim.tentative]
    if not claims:
        return _unlabelled(note, claims_of(note, spans))
    main = min(claims, key=lambda claim: (claim.negated, claim.mood is not Mood.PRESENT))
    return replace(
        main,
        start=0,
        end=len(note.text),
        confidence=main.confidence if main.mood is Mood.HEDGED else 0.9,
        failure=any(claim.failure for claim in claims),
        lasting=any(claim.lasting for claim in claims),
        entities=tuple({name: type for claim in claims for name, type in claim.entities}.items()),
        edges=tuple(dict.fromkeys(edge for claim in claims for edge in claim.edges)),
        referent="",
        around=None,
    )


def _unlabelled(note: Said, faint: Sequence[Claim]) -> Claim:
    """Returns a claim with no topic. If the note is a whole sentence, it is still judged against others."""
    named = dict(entity for claim in faint for entity in claim.entities if entity[0] in note.text)
    speaker = note.speaker.lower()
    claim = Claim(start=0, end=len(note.text), subject=note.speaker, speaker=speaker, entities=(*named.items(),))
    if faint and len(note.text.split()) >= _SHORTEST_SENTENCE:
        return replace(claim, relation="other", who=faint[0].who, bears_on=faint[0].bears_on)
    return claim
