"""Which of a model's layers learn."""

import re

from guardsmith.errors import GuardsmithError
from guardsmith.recipe import Recipe

_LAYER = re.compile(r"\.(?:layers?|h|blocks)\.(\d+)\.")  # in a weight's name


def frozen_layers(recipe: Recipe, layers: int) -> int:
    """How many of the lowest layers stay as they are. No gradient need pass through those."""
    setting = recipe.train.frozen_layers
    frozen = int(setting * layers if setting < 1 else setting)
    if frozen >= layers:
        raise GuardsmithError(f"{recipe.model.base} has {layers} layers here. Set train.frozen_layers below that.")
    return frozen


def layer_of(name: str) -> int:
    """-1 outside the layers."""
    found = _LAYER.search(f".{name}")
    return int(found[1]) if found else -1
