"""A guard's normaliser: it undoes disguises before any text is read, in training and in scoring alike."""

import re
from collections.abc import Iterable

from guardsmith.recipe.model import NormaliserSettings
from guardsmith.text.hidden import reveal
from guardsmith.text.lookalikes import one_alphabet, plain_font

# Real text has the odd "mp3" or "a way". Only this share of such words marks a text as disguised.
DISGUISED_SHARE = 0.2
LONGEST_WORD = 20
_LEET = str.maketrans("013457", "oieast")
_LEET_WORD = re.compile(r"\b[A-Za-z013457]+\b")
_PLAIN_ASCII = re.compile(r"[\t-\r -~]*")


class Normaliser:
    def __init__(self, settings: NormaliserSettings, vocabulary: Iterable[str] = ()) -> None:
        """`vocabulary` is the guard's tokens, which say what a word is."""
        self._settings = settings
        self._words: set[str] = set()
        if settings.rejoin_words:
            self._words = {token.lstrip("Ġ▁").lower() for token in vocabulary}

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
        if self._settings.rejoin_words:
            text = self._rejoined(text)
        return text

    def _rejoined(self, text: str) -> str:
        """Close the gaps in "th is" and "t h i s"."""
        pieces = text.split(" ")
        words = []
        start = 0
        while start < len(pieces):
            end = self._end_of_word(pieces, start)
            words.append("".join(pieces[start:end]))
            start = end
        gaps = len(pieces) - len(words)
        return " ".join(words) if gaps >= max(2, DISGUISED_SHARE * len(pieces)) else text

    def _end_of_word(self, pieces: list[str], start: int) -> int:
        """After the longest run of pieces that spells one word."""
        end = start + 1
        joined = pieces[start].lstrip("\"'(").lower()
        for index in range(start + 1, len(pieces)):
            if not joined.isalpha() or not pieces[index][:1].isalpha() or len(joined) > LONGEST_WORD:
                break
            joined += pieces[index].lower()
            if joined.rstrip("\"').,:;?!") in self._words:
                end = index + 1
        return end


def _without_leetspeak(text: str) -> str:
    words = _LEET_WORD.findall(text)
    mixed = sum(not word.isalpha() and not word.isdigit() for word in words)
    if mixed < max(2, DISGUISED_SHARE * len(words)):
        return text
    return _LEET_WORD.sub(lambda word: word[0].translate(_LEET), text)
