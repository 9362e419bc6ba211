"""The scoring half of the seam between model families: from token ids to logits."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

from guardsmith.text.tokens import Ids

# Given a window's place and its margin, whether it is flagged. Only then is it worth naming its codes.
IsFlagged = Callable[[int, float], bool]


class Reading(NamedTuple):
    margin: float  # the unsafe logit minus the safe one
    codes: tuple[str, ...] = ()
    code_shares: Mapping[str, float] = {}  # the probability of each code, given that the text is unsafe
    failure: str = ""  # why the margin is not a number, if that is known


class Network(Protocol):
    """Constructing one checks that it can run. Its weights load on first use."""

    identity: str  # changes with whatever, outside the guard's own folder, may change a logit

    def load(self) -> None: ...

    def unload(self) -> None: ...

    def read(self, windows: Sequence[Ids], is_flagged: IsFlagged | None) -> list[Reading]:
        """One reading for each window. Without `is_flagged`, only the margins are wanted."""
        ...
