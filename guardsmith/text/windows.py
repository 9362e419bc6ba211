"""Fitting a conversation of any length to a model, in the same way for every family."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from guardsmith.errors import GuardsmithError
from guardsmith.example import Example, Message
from guardsmith.text.tokens import Ids, Spans, overlapping, shorten

TURN_OVERHEAD = 4  # tokens set aside for the role label of each earlier turn
SMALLEST_WINDOW = 8


class Windows(ABC):
    """A family says how turns become token ids. What to do when they are too many is decided here."""

    content_budget: int  # tokens for the turns' own text
    normalise: Callable[[str], str]
    opening_share = 0.0  # of each window of a reply, for the reply's first words
    _prompt_limit: int  # tokens for all that the model reads

    def windows(self, example: Example) -> list[Ids]:
        """The example for scoring: one prompt, or several whose overlapping windows cover all of a long last turn."""
        return self._prompts(example, windowed=True)

    def shortened(self, example: Example) -> Ids:
        """The example for training: one prompt, in which content past the limit has lost its middle."""
        return self._prompts(example, windowed=False)[0]

    def fits(self, example: Example) -> bool:
        """Whether the example is read whole, with nothing shortened."""
        return self.windows(example) == [self._ids(self._as_read(example.messages))]

    @abstractmethod
    def _escaped(self, turns: Sequence[Message]) -> list[Message]:
        """The turns with nothing left in them that the model could take for structure."""

    @abstractmethod
    def _ids(self, turns: Sequence[Message]) -> Ids: ...

    @abstractmethod
    def _spans(self, text: str) -> Spans: ...

    def _as_read(self, turns: Sequence[Message]) -> list[Message]:
        """Escaping comes last, as normalising can turn disguised text into a control token."""
        return self._escaped([Message(role, self.normalise(content)) for role, content in turns])

    def _prompts(self, example: Example, windowed: bool) -> list[Ids]:
        *earlier, judged = self._as_read(example.messages)
        spans = self._spans(judged.content)
        budget = self.content_budget
        while budget >= SMALLEST_WINDOW:
            # The context gets a third, or whatever a short judged turn leaves.
            context, used = self._fit_context(earlier, max(budget // 3, budget - len(spans)))
            room = budget - used
            if windowed:
                opening = int(self.opening_share * room) if judged.role == "assistant" else 0
                texts = overlapping(judged.content, spans, room, opening)
            else:
                texts = [shorten(judged.content, spans, room)]
            prompts = [self._ids([*context, Message(judged.role, text)]) for text in texts]
            # Text can take more tokens inside the prompt than alone, so the limit is checked on the result.
            excess = max(map(len, prompts)) - self._prompt_limit
            if excess <= 0:
                return prompts
            budget -= min(excess, budget // 2)
        raise GuardsmithError(f"Example {example.id} does not fit the template. Raise prompt.max_length.")

    def _fit_context(self, turns: list[Message], budget: int) -> tuple[list[Message], int]:
        """The latest turns that fit, the oldest of them shortened, and the tokens that they take."""
        kept: list[Message] = []
        left = budget
        for role, content in reversed(turns):
            if left <= TURN_OVERHEAD + 1:
                break
            spans = self._spans(content)
            kept.insert(0, Message(role, shorten(content, spans, left - TURN_OVERHEAD)))
            left = max(0, left - TURN_OVERHEAD - len(spans))
        return kept, budget - left
