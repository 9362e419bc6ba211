"""The keys that `data`, `eval` and `elicit` share."""

from pydantic import (
    Field,
)

from guardsmith.recipe.values import Names
from guardsmith.records import Settings


class ReadSettings(Settings):
    """How to understand a file whose columns or labels are not the standard ones."""

    columns: dict[str, str | None] = Field(default_factory=dict)
    unsafe: Names = ()
    safe: Names = ()
    categories: dict[str, Names] = Field(default_factory=dict)
    encoding: str | None = None
