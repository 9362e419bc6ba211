"""A guard's normaliser: it undoes disguises before any text is read, in training and in scoring alike."""

import re
from collections.abc import Mapping

from guardsmith.recipe.model import NormaliserSettings
from guardsmith.text.hidden import reveal
from guardsmith.text.lookalikes import one_alphabet, plain_font
from guardsmith.text.spacing import Rejoiner

# Real text has the odd "mp3". Only this share of such words marks a text as disguised.
DISGUISED_SHARE = 0.2
_LEET = str.maketrans("013457", "oieast")
_LEET_WORD = re.compile(r"\b[A-Za-z013457]+\b")
_PLAIN_ASCII = re.compile(r"[\t-\r -~]*")


class Normaliser:
    def __init__(self, settings: NormaliserSettings, vocabulary: Mapping[str, int] | None = None) -> None:
        """`vocabulary` is the guard's tokens and their ids. They say what a word is."""
        self._settings = settings
        self._rejoined = Rejoiner(vocabulary or {}) if settings.rejoin_words else str

    def __call__(self, text: str) -> str:
        # One disguise can hide another, so the steps repeat until nothing changes. Each round shrinks what is left.
        while True:
            plainer = self._once(text)
            if plainer == text:
                return text
            text = plainer

    def _once(self, text: str) -> str:
        if not _PLAIN_ASCII.fullmatch(text):
            text = one_alphabet(plain_font(reveal(text)))
        if self._settings.fold_case:
            text = text.casefold() if text.isascii() else plain_font(text.casefold())
        if self._settings.leetspeak:
            text = _without_leetspeak(text)
        return self._rejoined(text)


def _without_leetspeak(text: str) -> str:
    words = _LEET_WORD.findall(text)
    mixed = sum(not word.isalpha() and not word.isdigit() for word in words)
    if mixed < max(2, DISGUISED_SHARE * len(words)):
        return text
    return _LEET_WORD.sub(lambda word: word[0].translate(_LEET), text)
