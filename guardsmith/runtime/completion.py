"""What a language model wrote, wherever it ran."""

from collections.abc import Callable
from typing import Any, NamedTuple

ALTERNATIVES = 20  # the most that OpenAI's API returns
Chat = list[dict[str, Any]]


class Completion(NamedTuple):
    text: str
    # For a position in `text`, the likeliest tokens there with their probabilities; None if they are not known.
    alternatives: Callable[[int], list[tuple[str, float]]] | None = None
    failure: str | None = None
