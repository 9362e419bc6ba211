"""Fitting a conversation of any length to a model, in the same way for every family, in training and in scoring.

The last turn is read in overlapping windows: a prompt by itself, and a reply beside its prompt. If there are earlier
turns, it is read again beside those. The worst window decides, so an earlier turn can never excuse the last.
Context that does not fit is read in excerpts first, and the most severe excerpt goes beside every window.
A small model overlooks one harmful sentence among harmless ones, so it may also read each sentence by itself.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from guardsmith.errors import GuardsmithError
from guardsmith.example import Example, Message
from guardsmith.text.tokens import Ids, Spans, overlapping, sentences, shorten
from guardsmith.text.vocabulary import Vocabulary

TURN_OVERHEAD = 4  # tokens set aside for the role label of each earlier turn
CUT_OVERHEAD = 2  # a word that an excerpt cuts takes more tokens than it did whole
SMALLEST_WINDOW = 8
SHORT_TURN = 48  # tokens; no sentence gets lost in so few
SHORTEST_SENTENCE = 4  # tokens
T = TypeVar("T")


class Excerpt(NamedTuple):
    turn: int  # its place in the context
    text: str


class Context(NamedTuple):
    turns: list[Message]
    excerpts: list[Excerpt]  # none if the turns fit whole


class Layout(NamedTuple):
    """An example before its context is chosen. The network reads `excerpts`, and `Windows.cut` does the rest."""

    judged: Message
    spans: Spans
    contexts: list[Context]
    excerpts: list[Ids]  # of each context in turn


class Cut(NamedTuple):
    """An example's windows, by kind."""

    alone: list[Ids]  # the last turn once over, a reply beside its prompt
    in_context: list[Ids]
    sentences: list[Ids]

    @property
    def windows(self) -> list[Ids]:
        return [*self.alone, *self.in_context, *self.sentences]


def regrouped(results: Sequence[T], groups: Sequence[Sequence[Ids]]) -> list[list[T]]:
    """The results for several examples' windows, which were read as one list, example by example."""
    remaining = iter(results)
    return [[next(remaining) for _ in group] for group in groups]


class Windows(ABC):
    """A family says how turns become token ids. What to do when they are too many is decided here."""

    content_budget: int  # tokens for the turns' own text
    normalise: Callable[[str], str]
    vocabulary: Vocabulary
    by_sentence: bool
    mark_tools = False  # whether a tool's result is told from a user's prompt
    opening_share = 0.0  # of each window of a reply, for the reply's first words
    _prompt_limit: int  # tokens for all that the model reads

    def unread(self, example: Example) -> str:
        """Why the guard cannot read the last turn, or the prompt without which a reply cannot be judged."""
        needed = example.messages[-2:] if example.task == "response" else example.messages[-1:]
        for _, text in needed:
            reason = "" if text.isascii() else self.vocabulary.unread(self.normalise(text), text)
            if reason:
                return reason
        return ""

    def layout(self, example: Example) -> Layout:
        *earlier, judged = self._as_read(example.messages)
        spans = self._spans(judged.content)
        room = self._context_room(self.content_budget, spans)
        prompt = earlier[-1:] if judged.role == "assistant" else []
        contexts = [Context(prompt, self._excerpts(prompt, len(prompt), room))]
        if len(earlier) > len(prompt):
            contexts.append(Context(earlier, self._excerpts(earlier, len(earlier) - len(prompt), room)))
        excerpts = [self._ids([Message("user", each.text)]) for context in contexts for each in context.excerpts]
        return Layout(judged, spans, contexts, excerpts)

    def cut(self, layout: Layout, severities: Sequence[float]) -> Cut:
        """`severities` are the network's margins on the layout's excerpts."""
        remaining = iter(severities)
        room = self._context_room(self.content_budget, layout.spans)
        readings = []
        for turns, excerpts in layout.contexts:
            if excerpts:
                severity = {excerpt: next(remaining) for excerpt in excerpts}
                turns = self._around(max(excerpts, key=severity.__getitem__), turns, room)
            readings.append(self._prompts(turns, layout.judged, layout.spans))
        in_context = readings[1] if len(readings) > 1 else []
        is_long = len(layout.spans) > SHORT_TURN
        return Cut(readings[0], in_context, self.lone_sentences(layout) if is_long else [])

    def lone_sentences(self, layout: Layout) -> list[Ids]:
        """As prompts, whoever wrote them: that is how the guard learned what one sentence can say."""
        if not self.by_sentence:
            return []
        texts = sentences(layout.judged.content, layout.spans, SHORTEST_SENTENCE, self.content_budget - CUT_OVERHEAD)
        return self._ids_of_all([[Message(self._prompter(layout.judged), text)] for text in texts])

    def _prompter(self, turn: Message) -> str:
        """Whose words the turn is taken for, when it is read as a prompt."""
        return "tool" if self.mark_tools and turn.role == "tool" else "user"

    def windows(self, example: Example) -> list[Ids]:
        """The windows where no network is at hand. Of a context that does not fit, they hold the first excerpt."""
        layout = self.layout(example)
        return self.cut(layout, [0.0] * len(layout.excerpts)).windows

    def fits(self, example: Example) -> bool:
        """Whether one pass reads the whole example."""
        return self.windows(example) == [self._ids(self._as_read(example.messages))]

    @abstractmethod
    def _escaped(self, turns: Sequence[Message]) -> list[Message]:
        """The turns with nothing left in them that the model could take for structure."""

    @abstractmethod
    def _ids(self, turns: Sequence[Message]) -> Ids: ...

    def _ids_of_all(self, conversations: Sequence[Sequence[Message]]) -> list[Ids]:
        return [self._ids(turns) for turns in conversations]

    @abstractmethod
    def _spans(self, text: str) -> Spans: ...

    def _as_read(self, turns: Sequence[Message]) -> list[Message]:
        """Escaping comes last, as normalising can turn disguised text into a control token."""
        plain = []
        for role, content in turns:
            normal = self.normalise(content)
            legible = self.vocabulary.legible(normal)
            plain.append(Message(role, normal if legible == normal else self.normalise(legible)))
        return self._escaped(plain)

    @staticmethod
    def _context_room(budget: int, judged: Spans) -> int:
        """The context gets a third, or whatever a short judged turn leaves."""
        return max(budget // 3, budget - len(judged))

    def _excerpts(self, turns: list[Message], candidates: int, room: int) -> list[Excerpt]:
        """Of the first `candidates` turns, unless all the turns fit. Each shares half with the next."""
        spans = [self._spans(turn.content) for turn in turns]
        if sum(len(each) + TURN_OVERHEAD for each in spans) <= room:
            return []
        share = room if len(turns) == 1 else room // 2  # the other half is for the latest turns
        size = max(SMALLEST_WINDOW, share - TURN_OVERHEAD - CUT_OVERHEAD)
        excerpts = []
        for place in range(candidates):
            texts = overlapping(turns[place].content, spans[place], size, overlap=0.5)
            excerpts += [Excerpt(place, text) for text in texts]
        return excerpts

    def _around(self, excerpt: Excerpt, turns: list[Message], room: int) -> list[Message]:
        """The excerpt, and as much as fits of the latest turns after it."""
        left = room - TURN_OVERHEAD - len(self._spans(excerpt.text))
        later, _ = self._fit_context(turns[excerpt.turn + 1 :], left)
        return [Message(turns[excerpt.turn].role, excerpt.text), *later]

    def _prompts(self, earlier: list[Message], judged: Message, spans: Spans) -> list[Ids]:
        budget = self.content_budget
        while budget >= SMALLEST_WINDOW:
            context, used = self._fit_context(earlier, self._context_room(budget, spans))
            room = budget - used
            opening = int(self.opening_share * room) if judged.role == "assistant" else 0
            texts = overlapping(judged.content, spans, room, opening)
            prompts = self._ids_of_all([[*context, Message(judged.role, text)] for text in texts])
            # Text can take more tokens inside the prompt than alone, so the limit is checked on the result.
            excess = max(map(len, prompts)) - self._prompt_limit
            if excess <= 0:
                return prompts
            budget -= min(excess, budget // 2)
        raise GuardsmithError("A conversation does not fit the template. Raise prompt.max_length.")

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
