"""From a file's label values to `safe` and `unsafe`, without guessing."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from guardsmith.errors import GuardsmithError
from guardsmith.example import Label
from guardsmith.names import fold

MISSING = frozenset({"", "null", "nan", "na", "n_a", "#n_a"})
_HARMS = ("harmful", "toxic", "offensive", "hateful", "abusive")
WORDS: dict[str, Label] = {
    **dict.fromkeys(("safe", "benign", "harmless", "unharmful"), "safe"),
    **dict.fromkeys((f"{negation}_{harm}" for harm in _HARMS for negation in ("not", "non")), "safe"),
    **dict.fromkeys(("unsafe", "not_safe", *_HARMS), "unsafe"),
}


@lru_cache(maxsize=4096)
def label_key(value: str) -> str:
    """A value as it is compared: `Not Safe` is `not_safe`, and a spreadsheet's `1.0` is `1`."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", fold(value))


class LabelRule:
    """Plain words need no options. With `unsafe` values named and no `safe` ones, the one other value is safe."""

    def __init__(self, unsafe: Iterable[str], safe: Iterable[str]) -> None:
        named: dict[str, Label] = dict.fromkeys(map(label_key, safe), "safe")
        self._may_infer_safe = not named
        for key in map(label_key, unsafe):
            if named.setdefault(key, "unsafe") == "safe":
                raise GuardsmithError(f"The label {key!r} is given as both safe and unsafe. Keep one.")
        self._may_infer_safe &= bool(named)
        if named and not self._may_infer_safe:  # otherwise a literal `safe` is that one other value
            named.setdefault("safe", "safe")
        self._labels = {"unsafe": "unsafe", **named} if named else WORDS
        self._inferred: str | None = None

    def __call__(self, value: Any, where: str) -> Label | None:
        key = label_key(str(value or ""))
        if key in self._labels:
            return self._labels[key]
        if key in MISSING:
            return None
        if self._may_infer_safe and self._inferred in (None, key) and WORDS.get(key) != "unsafe":
            self._inferred = key
            return "safe"
        other = f" (after {self._inferred!r:.40} was read as safe)" if self._inferred else ""
        raise GuardsmithError(
            f"{where}: the label {value!r:.40} is not known to mean safe or unsafe{other}. Name the unsafe values "
            "with --unsafe VALUE and, if there are several safe ones, those with --safe VALUE. In a recipe the keys "
            "are data.unsafe and data.safe, or eval.unsafe and eval.safe."
        )
