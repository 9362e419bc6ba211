"""The recipe keys that training cannot always apply, and then refuses."""

from functools import reduce
from pathlib import Path
from typing import Any

from guardsmith.errors import GuardsmithError
from guardsmith.recipe import Recipe, resolve_recipe
from guardsmith.support.console import note

ONLY = {
    "decoder": ("model.load_in_4bit", "prompt.template", "prompt.lead_in", "train.share_prefix"),
    "encoder": (
        "prompt.mark_tools",
        "train.freeze_embeddings",
        "train.max_layers",
        "train.max_vocabulary",
        "train.head_learning_rate",
        "train.dropout",
    ),
}
NEEDS = {
    "train.teacher_weight": "train.teacher",
    "train.follow_teacher": "train.teacher",
    "train.replay": "train.init_from",
}


def foreign_settings(recipe: Recipe, family: str) -> dict[str, Any]:
    """The keys that this family cannot apply and that are not at their defaults, with those defaults."""
    defaults = resolve_recipe("", {})
    keys = ONLY["decoder" if family == "encoder" else "encoder"]
    foreign = {key: _value(defaults, key) for key in keys if _value(recipe, key) != _value(defaults, key)}
    if family == "decoder" and recipe.lora is None:
        foreign["lora.rank"] = _value(defaults, "lora.rank")
    return foreign


def require_applicable(recipe: Recipe, family: str) -> None:
    defaults = resolve_recipe("", {})
    for key, needed in NEEDS.items():
        if _value(recipe, key) != _value(defaults, key) and not _value(recipe, needed):
            raise GuardsmithError(f"{key} does nothing without {needed}. Set that too, or leave {key} out.")
    if recipe.model.revision and Path(recipe.model.base).expanduser().is_dir():
        raise GuardsmithError(f"{recipe.model.base} is a folder, which has no revisions. Set model.revision=null.")
    foreign = foreign_settings(recipe, family)
    # The bundled recipes' lead-in is theirs and not the user's, and `model.base` alone must be enough to change family.
    if "prompt.lead_in" in foreign and recipe.prompt.lead_in == resolve_recipe("demo", {}).prompt.lead_in:
        note("An encoder writes no answer, so the bundled prompt.lead_in does not apply.")
        del foreign["prompt.lead_in"]
    if foreign:
        fixes = " ".join(f"{key}={'null' if value is None else str(value).lower()}" for key, value in foreign.items())
        raise GuardsmithError(
            f"{recipe.model.base} is of the {family} family, which cannot apply what the recipe sets for "
            f"{', '.join(foreign)}. Set {fixes}, or choose another model.base."
        )
    if family == "decoder" and recipe.train.teacher and not recipe.train.verdict_weight:
        raise GuardsmithError(
            "A decoder learns a teacher's probabilities through train.verdict_weight. Set it above 0."
        )


def _value(recipe: Recipe, key: str) -> Any:
    return reduce(getattr, key.split("."), recipe)
