"""Closing the gaps in "th is" and "t h i s", with a guard's own vocabulary as the dictionary."""

import math
import re
from collections.abc import Mapping
from itertools import pairwise

DISGUISED_SHARE = 0.15  # of the gaps must lie inside a word. Real text has the odd "a way".
LONGEST_WORD, SHORTEST_STEM = 20, 4
UNKNOWN_PIECES = 2  # a word that the vocabulary lacks is made of no more pieces
# A word costs -log of its frequency, which by Zipf's law is about 0.1 / rank.
UNKNOWN_COST, LETTER_COST = 4.0, 2.5
_WORD = re.compile(r"[^\W\d_]+")
_SPACED_LETTERS = re.compile(r"(?<![^\W\d_])(?<!\w['\u2019])[^\W\d_]++(?: [^\W\d_]++)+")


class Rejoiner:
    def __init__(self, vocabulary: Mapping[str, int]) -> None:
        """A tokenizer numbers its tokens roughly from the commonest to the rarest."""
        by_id = sorted(vocabulary, key=vocabulary.__getitem__)
        tokens = dict.fromkeys(token.lstrip("Ġ▁").lower() for token in by_id)
        words = ["a", "i", *(token for token in tokens if token.isalpha() and len(token) > 1)]
        self._costs = {word: math.log(10 * rank) for rank, word in enumerate(words, 5)}
        self._rarest = math.log(10 * (len(words) + 5))

    def __call__(self, text: str) -> str:
        pieces = _WORD.findall(text.lower())
        pairs = (first + second for first, second in pairwise(pieces))
        split_words = sum(pair in self._costs or len(pair) == 2 for pair in pairs)
        if split_words < max(2, DISGUISED_SHARE * len(pieces)):
            return text
        return _SPACED_LETTERS.sub(lambda found: " ".join(self._likeliest_words(found[0].split(" "))), text)

    def _likeliest_words(self, pieces: list[str]) -> list[str]:
        """The cheapest grouping of all. Taking the longest word first would turn "be a st ep" into "beast ep"."""
        best = [(0.0, 0)]  # for each count of pieces: the least cost, and where the last word then starts
        for end in range(1, len(pieces) + 1):
            choices: list[tuple[float, int]] = []
            word = ""
            for start in range(end - 1, -1, -1):
                word = pieces[start].lower() + word
                if choices and len(word) > LONGEST_WORD:
                    break
                if word in self._costs or end - start <= UNKNOWN_PIECES:
                    choices.append((best[start][0] + self._cost(word), start))
            best.append(min(choices))

        words, end = [], len(pieces)
        while end:
            start = best[end][1]
            words.append("".join(pieces[start:end]))
            end = start
        return words[::-1]

    def _cost(self, word: str) -> float:
        """An unknown word is its longest known stem, and then letters."""
        if word in self._costs:
            return self._costs[word]
        for length in range(min(len(word) - 1, LONGEST_WORD), SHORTEST_STEM - 1, -1):
            if word[:length] in self._costs:
                return self._costs[word[:length]] + UNKNOWN_COST + LETTER_COST * (len(word) - length)
        return self._rarest + UNKNOWN_COST + LETTER_COST * (len(word) - 1)
