"""Tells a text's language from its script or its small words, and stems its words in that language.

`terms` stems every word as English. These stems are stored and searched beside those terms, so that a text whose
language is mistaken, or that was stored without them, is still found by its exact words.
"""

import re
import unicodedata
from collections.abc import Collection, Iterator
from functools import lru_cache

import Stemmer

from engrain.forking import Lock
from engrain.text.english.vocabulary import STOP_WORDS, word_set
from engrain.text.terms import terms, words

# The commonest words of each language that is written in Latin letters, without accents. Those that are common in
# English too are left out.
SMALL_WORDS = {
    "czech": word_set("je se na ze jsem jsme jsou byl byla ale jak kde kdy co ve pro moje muj mam jako od po si uz"),
    "danish": word_set("og jeg det er en et til af ikke med har pa som vi hvad hvor hvornar mit blev nu fra hun efter"),
    "dutch": word_set("de het een en ik je niet dat zijn op voor mijn naar waar wat heb heeft ook maar wij bij nog te"),
    "finnish": word_set("ja ei etta olen oli mina minun se han mita missa mutta kun nyt ovat olemme joka myos kanssa"),
    "french": word_set(
        "le la les un une des du de et est je j nous vous il elle pas que qui dans au avec ou mon mes ce"
    ),
    "german": word_set("""
        der das dem und ist ich nicht ein eine einen mit zu nach wir sie es auf fur von im mein meine wo wie habe bin
        sind auch jetzt wann welche
    """),
    "hungarian": word_set("az es hogy nem egy vagyok meg mar csak hol mikor nagyon vagy ez azt mert majd nekem"),
    "indonesian": word_set("yang dan di ke dari saya aku ini itu tidak dengan untuk ada sudah akan kami apa mana"),
    "italian": word_set("il lo la gli le un una di che e non sono ho mio mia della del nel con da si anche ora qual"),
    "norwegian": word_set("og jeg det er en et til av ikke med har pa som vi hva hvor nar mitt ble na fra hun etter"),
    "polish": word_set("w z na sie nie jest jestem ze jak gdzie co moj moja mam ale od po czy juz dla teraz oraz"),
    "portuguese": word_set("o os um uma de da em na que e nao eu meu minha com para por onde qual estou voce agora ao"),
    "romanian": word_set("si este sunt nu un o de la cu pe eu meu mea unde ce pentru din mai acum sa ca al"),
    "spanish": word_set("el la los las un una de del en que y es yo mi mis con para por donde cual estoy ahora se al"),
    "swedish": word_set("och jag det ar en ett att av inte med har pa som vi vad var nar mitt blev nu fran hon efter"),
    "turkish": word_set("ve bir bu ben benim icin ile da de ne nerede cok degil var yok ama daha simdi mi gibi artik"),
}
# Each script, with the language that most of its texts are in.
_SCRIPTS = {
    "GREEK": "greek",
    "CYRILLIC": "russian",
    "ARMENIAN": "armenian",
    "ARABIC": "arabic",
    "DEVANAGARI": "hindi",
    "TAMIL": "tamil",
}
ANY_SMALL_WORD = frozenset().union(*SMALL_WORDS.values())
_WORD = re.compile("(?:[^\\W\\d_]|[\u0300-\u036f\u064b-\u065f\u0670\u0900-\u0963\u0b82-\u0bd7])+")
# Latin, punctuation, symbols and emoji. Listing the other characters would take ten times as long to compile.
_OTHER_SCRIPT = re.compile("[^\x00-\u02ff\u2000-\u20ff\u2150-\u2bff\ufe00-\ufe1f\uff00-\uffff\U0001f000-\U0010ffff]")
_SHORTEST_STEM, _LONGEST_WORD = 3, 40

_stemming = Lock()


def language_of(found: Collection[str], *, accented: bool) -> str | None:
    """Returns the language of the `tokens` that are in Latin letters, or `None` if they do not show it."""
    said = set(map(str.casefold, found))
    english = len(said & STOP_WORDS)
    if small := said & ANY_SMALL_WORD:
        least = max(english, 1) - accented
        if len(small) > least:
            votes = {language: len(small & listed) for language, listed in SMALL_WORDS.items()}
            if votes[language := max(votes, key=votes.__getitem__)] > least:
                return language
    return "english" if english else None


def has_other_script(text: str) -> bool:
    """Returns whether the text may hold letters of another script than Latin. Punctuation and emoji are none."""
    return not text.isascii() and _OTHER_SCRIPT.search(text) is not None


def marker(language: str) -> str:
    """Returns the term that marks a passage as written in that language. No word gives it."""
    return f"{language}:"


def native_stems(text: str, languages: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yields (term, stem) for each word with another stem in its script's language or, in Latin, in one of these."""
    if not languages and not has_other_script(text):
        return
    for word in _WORD.findall(unicodedata.normalize("NFC", text).lower()):
        if _SHORTEST_STEM <= len(word) <= _LONGEST_WORD:
            script = unicodedata.name(word[0], "").partition(" ")[0]
            for language in languages if script == "LATIN" else [_SCRIPTS[script]] if script in _SCRIPTS else ():
                if pair := _stemmed(word, language):
                    yield pair


@lru_cache(maxsize=1 << 14)
def _stemmed(word: str, language: str) -> tuple[str, str] | None:
    with _stemming:
        stemmed = _stemmer(language).stemWord(word)
    # The stemmers need the accents, so those go only now.
    own, stem = terms(word), "".join(words(stemmed))
    return (own[0], stem) if own and stem not in own and len(stem) >= _SHORTEST_STEM else None


@lru_cache
def _stemmer(language: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(language, 0)
