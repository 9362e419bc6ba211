"""The `guard.json` of a guard folder: what, beside the weights, makes a guard give the verdicts that were measured."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import Field

from guardsmith.errors import GuardsmithError
from guardsmith.example import TASKS, Task
from guardsmith.guards.base import Provenance
from guardsmith.guards.calibration import Calibration
from guardsmith.guards.training_record import TrainingRecord
from guardsmith.recipe.model import ModelSettings
from guardsmith.records import Settings, identity
from guardsmith.support.storage import digest, file_digest, load_record, save_record
from guardsmith.text.pairs import PairFormat
from guardsmith.text.prompt import PromptFormat

FORMAT = 2
MANIFEST = "guard.json"
ADAPTER_FILES = ("adapter_model.safetensors", "adapter_config.json")


class Manifest(Settings):
    format: int = FORMAT
    name: str
    model: ModelSettings
    published: bool = False  # the tokenizer's chat template is then the guard's prompt, not the base's format
    merged: bool = False  # the folder holds whole weights, and `model.base` is only their origin
    onnx: Literal["int8", "fp32"] | None = None  # the weights are an ONNX graph in this precision
    prompt: PromptFormat | PairFormat
    codes: tuple[str, ...]  # those seen in training; no other is ever named
    calibration: dict[Task, Calibration] = Field(default_factory=lambda: dict.fromkeys(TASKS, Calibration()))
    category_thresholds: dict[str, float] = Field(default_factory=dict)  # by code
    training: TrainingRecord | None = None  # an untuned model has none

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        return load_record(cls, folder / MANIFEST, FORMAT)

    def write(self, folder: Path) -> None:
        save_record(folder / MANIFEST, self.model_copy(update={"format": FORMAT}))

    @property
    def family(self) -> Literal["decoder", "encoder"]:
        return "encoder" if isinstance(self.prompt, PairFormat) else "decoder"

    @property
    def trained(self) -> TrainingRecord:
        if self.training is None:
            raise GuardsmithError(f"{self.name} has no record of its training. Use a guard that guardsmith trained.")
        return self.training

    def provenance(self, folder: Path | None, weights_id: str) -> Provenance:
        if folder is None or self.training is None:
            return Provenance(sources=(), rewrites=(), weights_id=weights_id if folder else None)
        rewrites = tuple(self.training.recipe.train.rewrites)
        return Provenance(self.training.sources, rewrites, self.training.spent, self.find_data(folder), weights_id)

    def find_data(self, folder: Path) -> Path | None:
        """The prepared data of the guard's run, if it is still there and still the same."""
        data = self.trained.recipe.data.prepared or folder.resolve().parent / "data"
        with suppress(OSError, ValueError, KeyError):
            content = json.loads((data / "manifest.json").read_bytes())["content"]
            if content == self.trained.identity.prepared_data:
                return data.resolve()
        return None

    def fingerprint(self, folder: Path | None) -> str:
        """Identifies the folder's weights and tokenizer, and the prompt and thresholds that go with them."""
        patterns = ("*.safetensors", "*.onnx", "adapter_config.json", "tokenizer.json")
        files = sorted(file for pattern in patterns for file in folder.glob(pattern)) if folder else []
        # Neither the story of a guard nor the format that it is stored in changes a verdict.
        bare = self.model_copy(update={"training": None, "published": False})
        deciding = identity(bare) | {"format": 1}
        del deciding["name"]
        return digest(deciding, [file_digest(file) for file in files])
