"""Where words begin and end, in "th is", "thisistext" and beside unseen characters, by a guard's own vocabulary."""

import math
import re
import string
from functools import cached_property
from itertools import pairwise

from tokenizers import Tokenizer

from guardsmith.text.tokens import backend_spans

GAP = "\u200b"  # stands for a character that is not read, and that may lie inside a word or between two
DISGUISED_SHARE = 0.15  # of the gaps must lie inside a word. Real text has the odd "a way".
LONGEST_WORD, SHORTEST_STEM = 20, 4
UNKNOWN_PIECES = 2  # a word that the vocabulary lacks is made of no more pieces
GAPS_IN_A_WORD = 2  # more gaps in a run that is no known word are spaces
LEAST_MEAN_LETTERS = 2.5
# A word costs -log of its frequency, which by Zipf's law is about 0.1 / rank.
UNKNOWN_COST, LETTER_COST = 4.0, 2.5
_WORD = re.compile(r"(?<![^\W_])[^\W\d_]++(?!\d)")  # the letters of "h5n1" are no pieces of a split word
_ASCII_WORD, _LONG_RUN, _UNSPACED = re.compile("[A-Za-z]+"), re.compile("[A-Za-z]{18,}"), re.compile(r"\S+")
_GAPPED_LETTERS = re.compile(rf"(?<![^\W\d_])[^\W\d_]++(?:{GAP}[^\W\d_]++)+")
_SPACED_LETTERS = re.compile(r"(?<![^\W\d_])(?<!\w['\u2019])[^\W\d_]++(?: [^\W\d_]++)+")


class Dictionary:
    def __init__(self, tokenizer: Tokenizer) -> None:
        """Its ids run roughly from the commonest token to the rarest."""
        self._tokenizer = tokenizer

    @cached_property
    def _costs(self) -> dict[str, float]:
        vocabulary = self._tokenizer.get_vocab()
        by_id = sorted(vocabulary, key=vocabulary.__getitem__)
        word_starts = [token[1:] for token in by_id if token.startswith(("Ġ", "▁"))]
        marks_word_starts = 10 * len(word_starts) > len(by_id)  # WordPiece marks the other tokens
        tokens = dict.fromkeys(token.lower() for token in (word_starts if marks_word_starts else by_id))
        words = ["a", "i", *(token for token in tokens if token.isalpha() and len(token) > 1)]
        return {word: math.log(10 * rank) for rank, word in enumerate(words, 5)}

    def knows(self, word: str) -> bool:
        return word.lower() in self._costs

    def close_gaps(self, text: str) -> str:
        """Each `GAP` becomes a space or nothing."""
        return _UNSPACED.sub(lambda found: self._closed(found[0]), text) if GAP in text else text

    def split_runs(self, text: str) -> str:
        """Put spaces back into text that mostly has none. Real text has the odd long name."""
        in_runs = sum(map(len, _LONG_RUN.findall(text)))
        if 2 * in_runs <= len(text):
            return text
        return self._plainer(text, _ASCII_WORD.sub(lambda found: self._split(found[0]), text), 0)

    def rejoin(self, text: str) -> str:
        """Take spaces out of words, in text that has many such."""
        pieces = _WORD.findall(text.lower())
        pairs = (first + second for first, second in pairwise(pieces))
        split_words = sum(pair in self._costs or len(pair) == 2 for pair in pairs)
        if split_words < max(2, DISGUISED_SHARE * len(pieces)):
            return text
        rejoined = _SPACED_LETTERS.sub(lambda found: " ".join(self._likeliest_words(found[0].split(" "))), text)
        return self._plainer(text, rejoined, DISGUISED_SHARE)

    def _plainer(self, text: str, regrouped: str, least_saving: float) -> str:
        """A disguise costs tokens. In a vocabulary of many languages, "to do" and "de la" also spell words."""
        if regrouped == text or self._tokens(regrouped) > (1 - least_saving) * self._tokens(text):
            return text
        return regrouped

    def _tokens(self, text: str) -> int:
        return len(backend_spans(self._tokenizer, text.lower()))

    def _closed(self, run: str) -> str:
        pieces = [piece for piece in run.split(GAP) if piece]
        joined = "".join(pieces)
        letter_by_letter = len(pieces) == len(joined)
        if len(pieces) < 2 or letter_by_letter or self.knows(joined.strip(string.punctuation)):
            return joined
        if len(pieces) > GAPS_IN_A_WORD + 1:
            return " ".join(pieces)
        gapped = GAP.join(pieces)
        by_words = _GAPPED_LETTERS.sub(lambda found: " ".join(self._likeliest_words(found[0].split(GAP))), gapped)
        return by_words.replace(GAP, "")

    def _split(self, run: str) -> str:
        """Unless the words come out as scraps, as those of a code or of another language do."""
        words = self._likeliest_words(list(run))
        return " ".join(words) if len(run) >= LEAST_MEAN_LETTERS * len(words) else run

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
        rarest = math.log(10 * (len(self._costs) + 5))
        return rarest + UNKNOWN_COST + LETTER_COST * (len(word) - 1)
