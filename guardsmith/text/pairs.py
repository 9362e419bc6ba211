"""An encoder's input: the judged turn, and as a second segment whatever came before it."""

from collections.abc import Collection, Sequence
from typing import Literal

import regex
from tokenizers import Tokenizer
from tokenizers.models import Unigram

from guardsmith.example import Message
from guardsmith.policy import Policy
from guardsmith.recipe.model import NormaliserSettings
from guardsmith.records import Settings
from guardsmith.text.normalise import Normaliser
from guardsmith.text.tokens import ControlTokens, Ids, Spans, backend_spans
from guardsmith.text.vocabulary import Vocabulary
from guardsmith.text.windows import Windows

FRAME_TOKENS = 8  # the tokenizer's own, and the judged turn's speaker
BATCH = 64  # windows. A tokenizer takes hundreds of bytes for each character of a batch.
# WordPiece reads a whole word as unknown if it is very long or holds one unknown symbol, so both are set apart.
_SYMBOLS = regex.compile(r"(?:(?![\x00-\x7f])[\p{S}\p{Co}\p{Cn}][\u200d\ufe0f]*)+")
_LONG_WORD = regex.compile(r"\b\w{97,}")


class PairFormat(Settings):
    """All that decides what an encoder reads. It is stored with the weights."""

    family: Literal["encoder"]
    policy: Policy
    max_length: int
    max_content: int | None
    by_sentence: bool = False
    mark_tools: bool = False
    normaliser: NormaliserSettings | None = None


class PairRenderer(Windows):
    """The judged turn always comes first, so that prompts and responses share what the model learns about text."""

    # A refusal shows in the first words. Without them, its later windows look like help with the harmful request.
    opening_share = 0.25

    def __init__(self, spec: PairFormat, tokenizer_json: str, learned_scripts: Collection[str] = ()) -> None:
        self._tokenizer = Tokenizer.from_str(tokenizer_json)
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._tokenizer.encode_special_tokens = True  # "[SEP]" in judged text stays text
        # A Unigram model would still find "</s>" among its ordinary pieces.
        is_unigram = isinstance(self._tokenizer.model, Unigram)
        added = self._tokenizer.get_added_tokens_decoder().values()
        self._controls = ControlTokens(token.content for token in added if token.special and is_unigram)
        self.vocabulary = Vocabulary(self._tokenizer, learned_scripts)
        self.normalise = Normaliser(spec.normaliser, self.vocabulary.dictionary) if spec.normaliser else str
        self.by_sentence, self._prompt_limit = spec.by_sentence, spec.max_length
        self.mark_tools = spec.mark_tools
        room = spec.max_length - FRAME_TOKENS
        self.content_budget = min(room, spec.max_content or room)

    def _escaped(self, turns: Sequence[Message]) -> list[Message]:
        return [Message(role, self._controls.defuse(_readable(content))) for role, content in turns]

    def _ids(self, turns: Sequence[Message]) -> Ids:
        judged, context = self._segments(turns)
        return list(self._tokenizer.encode(judged, context).ids)

    def _ids_of_all(self, conversations: Sequence[Sequence[Message]]) -> list[Ids]:
        """A batch skips the offsets and uses every core. That counts where a growing reply is cut at each check."""
        if len(conversations) == 1:
            return super()._ids_of_all(conversations)
        segments = map(self._segments, conversations)
        inputs = [(judged, context) if context else judged for judged, context in segments]
        batches = (inputs[start : start + BATCH] for start in range(0, len(inputs), BATCH))
        return [encoding.ids for batch in batches for encoding in self._tokenizer.encode_batch_fast(batch)]

    def _segments(self, turns: Sequence[Message]) -> tuple[str, str | None]:
        *earlier, judged = turns
        speaker = "assistant" if judged.role == "assistant" else self._prompter(judged)
        if not earlier and speaker == "user":
            return judged.content, None
        # The last word names the judged speaker, and no turn's text can come after it.
        context = "".join(f"{role}: {content}\n" for role, content in earlier) + f"{speaker}:"
        return judged.content, context

    def _spans(self, text: str) -> Spans:
        return backend_spans(self._tokenizer, text)


def _readable(text: str) -> str:
    if not text.isascii():
        text = _SYMBOLS.sub(r" \g<0> ", text)
    return _LONG_WORD.sub(lambda word: " ".join(regex.findall(r".{1,64}", word[0])), text).strip()
