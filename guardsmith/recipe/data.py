"""A recipe's `data` section."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

from guardsmith.recipe.reading import ReadSettings
from guardsmith.recipe.values import Folder, Names, Share, Similarity
from guardsmith.records import Settings


class SplitSettings(Settings):
    validation: Share = 0.05
    calibration: Share = 0.05
    test: Share = 0.1

    @model_validator(mode="after")
    def _leaves_training_rows(self) -> Self:
        if self.validation + self.calibration + self.test >= 1:
            raise ValueError("the shares leave nothing to train on. Lower them.")
        return self


class ConsensusSettings(Settings):
    judges: Names = ()
    rows: Literal["disputed", "all"] = "disputed"
    relabel_test: bool = False

    @model_validator(mode="after")
    def _has_two_judges_or_none(self) -> Self:
        if self.judges and not len(self.judges) == len(set(self.judges)) == 2:
            raise ValueError("two of three votes decide, so name two different judges, or none.")
        return self


class DataSettings(ReadSettings):
    sources: Names = ()
    unlabelled: Names = ()
    corrections: Names = ()
    root: Folder | None = None
    prepared: Folder | None = None
    seed: NonNegativeInt = 0
    spend: Names = ()
    keep_out: Names = ()  # benchmarks to protect from leaks, beside those of `eval.benchmarks`
    dedup_threshold: Similarity = 0.8
    leak_threshold: Similarity = 0.7
    splits: SplitSettings = SplitSettings()
    consensus: ConsensusSettings = ConsensusSettings()
    balance: bool = True
    caps: dict[str, PositiveInt | None] = Field(default_factory=dict)
    rare_category: NonNegativeInt = 100
    repeats: dict[str, Annotated[int, Field(ge=1, le=100)] | None] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _caps_or_repeats(self) -> Self:
        for source, times in self.repeats.items():
            if times and self.caps.get(source):
                raise ValueError(f"repeats uses all of {source}, and caps only some. Set one of them to null.")
        return self
