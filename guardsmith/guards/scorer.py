"""Our own guards, of any family: windows, the worst of them, and the calibrated verdict."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from threading import Lock

from guardsmith.example import Example, Verdict
from guardsmith.guards.base import Guard
from guardsmith.guards.folder import Manifest
from guardsmith.guards.networks import open_network
from guardsmith.policy import Policy
from guardsmith.recipe.model import ModelSettings, PromptSettings
from guardsmith.runtime import hub
from guardsmith.runtime.network import Reading
from guardsmith.support.storage import digest
from guardsmith.text.prompt import PromptFormat, Shot, read_template


class Scorer(Guard):
    """A trained guard's folder, or with no folder an untuned model under our prompt."""

    def __init__(self, manifest: Manifest, folder: Path | None = None) -> None:
        self.name, self.manifest, self.folder = manifest.name, manifest, folder
        self.policy = manifest.prompt.policy
        self.renderer, self.network = open_network(manifest, folder)
        own_files = manifest.fingerprint(folder)
        self.fingerprint = digest(own_files, self.network.identity)
        self.provenance = manifest.provenance(folder, own_files)
        self._lock = Lock()

    @classmethod
    def open(cls, folder: Path) -> "Scorer":
        return cls(Manifest.read(folder), folder)

    @classmethod
    def untuned(
        cls, name: str, model: ModelSettings, prompt: PromptSettings, policy: Policy, shots: Sequence[Shot] = ()
    ) -> "Scorer":
        from guardsmith.runtime import models

        model = hub.pin(model)
        tokenizer = models.load_tokenizer(model.base, model.revision)
        limit = models.context_limit(models.load_config(model))
        spec = PromptFormat.build(prompt, policy, tokenizer, limit, shots)
        return cls(Manifest(name=name, model=model, prompt=spec, codes=tuple(policy.codes)))

    def other_templates(self, names: Sequence[str]) -> Iterator[tuple[str, Guard]]:
        from guardsmith.runtime import models

        spec, base = self.manifest.prompt, self.manifest.model
        if self.folder and not self.manifest.published:
            tokenizer = models.load_tokenizer(str(self.folder))
        elif self.folder and base.revision is None:
            return  # a published tokenizer no longer has the base's chat format, and a local base is out of reach
        else:
            tokenizer = models.load_tokenizer(base.base, base.revision)
        for name in names:
            if read_template(name) == spec.template:
                continue
            kept = spec.model_dump(include={"lead_in", "max_length", "max_content"})
            settings = PromptSettings(template=name, **kept)
            other = PromptFormat.build(settings, spec.policy, tokenizer, spec.max_length, spec.shots)
            yield name, Scorer(self.manifest.model_copy(update={"prompt": other}), self.folder)

    def load(self) -> None:
        self.network.load()

    def unload(self) -> None:
        self.network.unload()

    def read(self, examples: Sequence[Example], categories: bool = False) -> list[Reading]:
        """The reading of each example's worst window."""
        windows, owners = [], []
        for index, example in enumerate(examples):
            for ids in self.renderer.windows(example):
                windows.append(ids)
                owners.append(index)

        def is_flagged(window: int, margin: float) -> bool:
            calibration = self.manifest.calibration[examples[owners[window]].task]
            return calibration.probability(margin) >= calibration.threshold

        with self._lock:
            readings = self.network.read(windows, is_flagged if categories else None)
        by_example: list[list[Reading]] = [[] for _ in examples]
        for owner, reading in zip(owners, readings, strict=True):
            by_example[owner].append(reading)
        return [max(each, key=_severity) for each in by_example]

    def _judge(self, examples: Sequence[Example], categories: bool) -> list[Verdict]:
        verdicts = []
        for example, reading in zip(examples, self.read(examples, categories), strict=True):
            calibration = self.manifest.calibration[example.task]
            p_unsafe = calibration.probability(reading.margin)
            verdicts.append(Verdict.from_probability(p_unsafe, calibration.threshold, reading.codes))
        return verdicts


def _severity(reading: Reading) -> float:
    """One window that is not finite spoils its example."""
    return reading.margin if math.isfinite(reading.margin) else math.inf
