"""A recipe's `train`, `calibration` and `ablate` sections."""

from typing import Annotated, Literal

from pydantic import (
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)

from guardsmith.recipe.values import Names, RewriteKind
from guardsmith.records import Settings


class TrainSettings(Settings):
    max_steps: PositiveInt | None = None
    epochs: PositiveFloat = 1.0
    batch_size: PositiveInt = 32
    gradient_accumulation: PositiveInt = 1
    micro_batch_tokens: PositiveInt = 4096
    share_prefix: bool = True
    gradient_checkpointing: bool = False
    optimizer: Literal["adamw", "adamw_8bit"] = "adamw"
    learning_rate: PositiveFloat = 2e-4
    schedule: Literal["linear", "cosine", "constant_with_warmup"] = "linear"
    warmup_steps: NonNegativeInt = 10
    verdict_weight: Annotated[float, Field(ge=0, le=1)] = 0.0
    rewrites: dict[RewriteKind, Annotated[float, Field(ge=0, le=0.5)]] = Field(default_factory=dict)
    validate_every: PositiveInt = 50
    validation_rows: PositiveInt = 2000
    patience: PositiveInt = 10
    leave_out: Names = ()
    wandb_project: str | None = None

    @property
    def rows_per_step(self) -> int:
        return self.batch_size * self.gradient_accumulation


class CalibrationSettings(Settings):
    target_fpr: Annotated[float, Field(gt=0, lt=1)] | None = None
    rows: PositiveInt = 10_000


class AblateSettings(Settings):
    """The axes of the grid. An empty one keeps the recipe's own value."""

    bases: Names = ()
    templates: Names = ()
    leave_out: Names = ()
    seeds: tuple[NonNegativeInt, ...] = ()
