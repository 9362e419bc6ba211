"""A recipe's `train`, `calibration` and `ablate` sections."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from guardsmith.recipe.reading import ReadSettings
from guardsmith.recipe.values import Names, RewriteKind, Share
from guardsmith.records import Settings

Rate = Annotated[float, Field(gt=0, lt=1)]
TARGETS = ("target_fpr", "target_recall", "target_precision")
CONFIDENCE = 0.95


class TrainSettings(Settings):
    max_steps: PositiveInt | None = None
    epochs: PositiveFloat = 1.0
    batch_size: PositiveInt = 32
    gradient_accumulation: PositiveInt = 1
    micro_batch_tokens: PositiveInt = 4096
    share_prefix: bool = True
    gradient_checkpointing: bool = False
    cpu_precision: Literal["fp32", "auto"] = "fp32"  # in training; the learned weights and the scores stay fp32
    optimizer: Literal["adamw", "adamw_8bit"] = "adamw"
    learning_rate: PositiveFloat = 2e-4
    schedule: Literal["linear", "cosine", "constant_with_warmup"] = "linear"
    warmup_steps: NonNegativeInt = 10
    verdict_weight: Annotated[float, Field(ge=0, le=1)] = 0.0
    rewrites: dict[RewriteKind, Annotated[float, Field(ge=0, le=0.5)]] = Field(default_factory=dict)
    context: Share = 0.1  # of the rows, to get a system prompt, earlier turns or a follow-up
    validate_every: PositiveInt = 50
    validation_rows: PositiveInt = 2000
    patience: PositiveInt = 10
    leave_out: Names = ()
    wandb_project: str | None = None
    teacher: str | None = None
    teacher_weight: Annotated[float, Field(ge=0, le=1)] = 0.5
    follow_teacher: Literal["unless_worse", "always"] = "unless_worse"
    init_from: str | None = None
    replay: NonNegativeFloat = 2.0  # rows of that guard's, for each new row
    frozen_layers: NonNegativeInt | Share = 0  # the lowest: a count, or a share of the base's layers
    freeze_embeddings: bool = False  # this key and the next four are an encoder's
    max_layers: PositiveInt | None = None
    max_vocabulary: PositiveInt | None = None
    head_learning_rate: PositiveFloat | None = None
    dropout: Share | None = None

    @property
    def rows_per_step(self) -> int:
        return self.batch_size * self.gradient_accumulation


class CalibrationSettings(ReadSettings):
    data: Names = ()  # labelled traffic; without it, the calibration split
    rows: PositiveInt = 10_000  # of the calibration split
    caps: dict[str, PositiveInt | None] = Field(default_factory=dict)  # on each source's rows of that split
    prevalence: Rate | None = None
    target_fpr: Rate | None = None
    target_recall: Rate | None = None
    target_precision: Rate | None = None
    confidence: Rate | None = None
    review_share: Share = 0.0
    category_thresholds: dict[str, Annotated[float, Field(gt=0, le=1)]] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _a_target_is_a_bound(cls, values: Any) -> Any:
        if isinstance(values, dict) and values.get("confidence") is None and any(map(values.get, TARGETS)):
            return values | {"confidence": CONFIDENCE}
        return values

    @model_validator(mode="after")
    def _asks_for_one_thing(self) -> Self:
        targets = [name for name in TARGETS if getattr(self, name)]
        if len(targets) > 1:
            raise ValueError(f"one threshold cannot serve both {' and '.join(targets)}. Set the others to null.")
        if self.categories:
            raise ValueError("categories would do nothing, as thresholds are fitted on labels alone. Leave it out.")
        if self.confidence and not targets:
            raise ValueError(f"confidence needs a target to hold. Set one of {', '.join(TARGETS)}.")
        return self

    @property
    def has_target(self) -> bool:
        return any(getattr(self, name) for name in TARGETS)


class AblateSettings(Settings):
    """The axes of the grid. An empty one keeps the recipe's own value."""

    bases: Names = ()
    templates: Names = ()
    leave_out: Names = ()
    seeds: tuple[NonNegativeInt, ...] = ()
