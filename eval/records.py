"""A run's `eval/` folder: `results.json`, and each row's verdict in `predictions.parquet`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from guardsmith.errors import GuardsmithError, brief
from guardsmith.eval.metrics import Outcomes
from guardsmith.example import Example, Task, Verdict
from guardsmith.support.storage import digest, read_record

FORMAT = 1
RESULTS, PREDICTIONS = "results.json", "predictions.parquet"
SCHEMA = pa.schema(
    {
        **dict.fromkeys(("guard", "benchmark", "task", "id", "content", "truth", "label"), pa.string()),
        "p_unsafe": pa.float64(),
        "categories": pa.list_(pa.string()),
        "reason": pa.string(),
    }
)


@dataclass(frozen=True)
class Scored:
    """One guard on the prompts, or on the responses, of one benchmark."""

    guard: str
    benchmark: str
    task: Task
    examples: list[Example]
    verdicts: list[Verdict]
    seconds: float

    @cached_property
    def outcomes(self) -> Outcomes:
        return Outcomes.of(self.examples, self.verdicts)


def write_predictions(folder: Path, scored: Sequence[Scored]) -> None:
    """No judged text is stored: `content` is a hash of it, by which two runs' rows are paired."""
    rows = [
        (s.guard, s.benchmark, s.task, e.id, digest(e.messages), e.label, v.label, v.p_unsafe, v.categories, v.reason)
        for s in scored
        for e, v in zip(s.examples, s.verdicts, strict=True)
    ]
    pq.write_table(
        pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=True)) for row in rows], SCHEMA), folder / PREDICTIONS
    )


def find_evaluation(run: Path) -> Path:
    """A run's folder, its `eval/`, or the `results.json` in that."""
    for folder in (run / "eval", run, *([run.parent] if run.name == RESULTS else [])):
        if (folder / RESULTS).is_file():
            return folder
    raise GuardsmithError(f"{run} has no finished evaluation. Run `guardsmith eval` with it as output_dir.")


def read_results(folder: Path) -> dict[str, Any]:
    return read_record(folder / RESULTS, FORMAT)


def read_predictions(folder: Path) -> list[dict[str, Any]]:
    try:
        return list(pq.read_table(folder / PREDICTIONS).to_pylist())
    except (OSError, pa.ArrowException) as error:
        raise GuardsmithError(
            f"Cannot read {folder / PREDICTIONS} ({brief(error)}). Run the evaluation again."
        ) from error
