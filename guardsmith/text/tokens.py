"""Text as a tokenizer sees it: its control tokens, and cutting it to a number of tokens."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tokenizers import Tokenizer
    from transformers import PreTrainedTokenizerBase

Ids = list[int]
Spans = list[tuple[int, int]]  # where each token starts and ends in its text
OMISSION = " [...] "
_PIECE = re.compile(r"(?s).{4000,8000}?(?<=\S)(?= \S)|.{1,8000}")  # it ends with a word, if it can
_SENTENCE_END = re.compile(r"""[.!?]["'”)]*\s|[。！？\n]|\Z""")
_CONTROL_START = re.compile(
    r"""<(?=[|\uff5c] | \w+\|> | /?s> | [be]os> | (?:start|end)_of_\w+> | /?think>)
    | \[(?=/?(?:INST|SYSTEM_PROMPT)\])
    | <(?=</?SYS>>)""",
    re.VERBOSE,
)


def common_prefix(rows: Iterable[Ids]) -> Ids:
    shared = []
    for column in zip(*rows, strict=False):
        if len(set(column)) > 1:
            break
        shared.append(column[0])
    return shared


def control_tokens(tokenizer: "PreTrainedTokenizerBase") -> list[str]:
    """Special tokens, and the bracketed ones such as <think> that many tokenizers do not mark as special."""
    added = [token for token in tokenizer.added_tokens_decoder.values() if len(token.content) > 1]
    return [token.content for token in added if token.special or re.fullmatch(r"<.+>|\[.+]", token.content)]


class ControlTokens:
    """Keeps a tokenizer's control tokens as plain text, by putting a space after the first character of each."""

    def __init__(self, tokens: Iterable[str]) -> None:
        tails: dict[str, list[str]] = {}
        for token in tokens:
            tails.setdefault(re.escape(token[0]), []).append(re.escape(token[1:]))
        starts = [f"{head}(?={'|'.join(rest)})" for head, rest in tails.items()]
        self._pattern = re.compile("|".join(starts) or "(?!)")

    @classmethod
    def of(cls, tokenizer: "PreTrainedTokenizerBase") -> "ControlTokens":
        return cls(control_tokens(tokenizer))

    def defuse(self, text: str) -> str:
        return self._pattern.sub(r"\g<0> ", text)


def defuse_for_any_model(text: str) -> str:
    """For a server's model, whose tokenizer is unknown: the forms that chat formats give their control tokens."""
    return _CONTROL_START.sub(r"\g<0> ", text)


def token_spans(tokenizer: "PreTrainedTokenizerBase", text: str) -> Spans:
    def spans_of(piece: str) -> Spans:
        encoded = tokenizer(piece, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        return list(encoded.offset_mapping)

    return _in_pieces(text, spans_of)


def backend_spans(tokenizer: "Tokenizer", text: str) -> Spans:
    return _in_pieces(text, lambda piece: tokenizer.encode(piece, add_special_tokens=False).offsets)


def _in_pieces(text: str, spans_of: Callable[[str], Spans]) -> Spans:
    """A tokenizer takes hundreds of bytes for each character, and lets no other thread run until it is done."""
    spans: Spans = []
    for piece in _PIECE.finditer(text):
        own, shift = spans_of(piece[0]), piece.start()
        spans += [(start + shift, end + shift) for start, end in own] if shift else own
    return spans


def shorten(text: str, spans: Spans, tokens: int) -> str:
    """The start and the end of a text, in about `tokens` tokens."""
    if len(spans) <= tokens:
        return text
    tail = max(1, tokens // 3)
    return text[: spans[max(1, tokens - tail - 3)][0]] + OMISSION + text[spans[-tail][0] :]


def overlapping(text: str, spans: Spans, tokens: int, opening: int = 0, overlap: float = 0.25) -> list[str]:
    """Windows of `tokens` tokens that cover a text, each sharing at least `overlap` with the next.

    The first `opening` tokens of the text lead every window.
    """
    if len(spans) <= tokens:
        return [text]
    if opening:
        lead = text[: spans[opening][0]]
        _, *later = overlapping(text, spans[opening:], tokens - opening)
        return [text[: spans[tokens - 1][1]], *(lead + window for window in later)]
    starts = [*range(0, len(spans) - tokens, max(1, int(tokens * (1 - overlap)))), len(spans) - tokens]
    return [text[spans[start][0] : spans[start + tokens - 1][1]] for start in starts]


def sentences(text: str, spans: Spans, fewest: int, most: int) -> list[str]:
    """The distinct sentences and lines that have between `fewest` and `most` tokens, unless the text is only one."""
    token_starts = [start for start, _ in spans]
    found, start = {}, 0
    for end in _SENTENCE_END.finditer(text):
        tokens = bisect_left(token_starts, end.end()) - bisect_left(token_starts, start)
        if fewest <= tokens <= most and tokens < len(spans):
            found[text[start : end.end()].strip()] = tokens
        start = end.end()
    return list(found)
