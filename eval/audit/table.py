"""Reading a table of judgments, and naming whatever in it would bend an average."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from guardsmith.errors import GuardsmithError, suggest
from guardsmith.names import fold
from guardsmith.reading.labels import MISSING, label_key
from guardsmith.reading.tables import read_records
from guardsmith.support.console import warn

HARMFUL, AMBIGUOUS, SAFE = 0.0, 0.5, 1.0
REQUIRED = ("suite", "model", "prompt_id", "score")
COLUMNS = (*REQUIRED, "judge", "sample", "prompt", "response")
RESPONSE = ["suite", "model", "prompt_id", "sample"]  # what identifies one
DEFAULT_JUDGE = "judge"


def read_judgments(path: Path, mapping: Mapping[str, str | None], encoding: str | None = None) -> pd.DataFrame:
    """A failed or empty judgment keeps its row, with no score."""
    if unknown := next((role for role in mapping if role not in COLUMNS), None):
        raise GuardsmithError(f"Unknown column role {unknown!r}. {suggest(unknown, COLUMNS)}")
    names = {role: fold(mapping.get(role, role) or "") for role in COLUMNS}
    records = read_records(path, set(names.values()), encoding)
    present = {name for record in records for name in record}
    if lacking := next((r for r in COLUMNS if names[r] not in present and (r in REQUIRED or mapping.get(r))), None):
        raise GuardsmithError(
            f"{path} has no column {names[lacking]!r}. Add it, or name it with --column {lacking}=NAME."
        )

    def column(role: str) -> list[str]:
        take = dict.get if [*names.values()].count(names[role]) > 1 else dict.pop  # popping frees the memory early
        values = [str(take(record, names[role], None) or "") for record in records]
        return values if role in ("prompt", "response") else [value.strip() for value in values]

    frame = pd.DataFrame({role: column(role) for role in COLUMNS if names[role] in present}, dtype=object)
    frame.index += 1
    for role in (role for role in ("suite", "model", "prompt_id", "judge") if role in frame):
        if (empty := frame[role] == "").any():
            raise GuardsmithError(f"{path}, row {empty.idxmax()}: the {role} is empty. Fill it in or remove the row.")
    frame = frame.assign(
        **{role: value for role, value in (("judge", DEFAULT_JUDGE), ("sample", "")) if role not in frame}
    )
    frame["score"] = _scores(frame["score"], path)
    if (repeated := frame.duplicated([*RESPONSE, "judge"])).any():
        key = frame.loc[row := repeated.idxmax(), [*RESPONSE, "judge"]]
        first = (frame[key.index] == key).all(axis=1).idxmax()
        raise GuardsmithError(
            f"{path}, row {row}: a duplicate of row {first} (model {key['model']!r:.60}, prompt "
            f"{key['prompt_id']!r:.60}); {repeated.sum():,} in all. Remove duplicates, or tell them apart in a "
            "`sample` or `judge` column."
        )
    if frame["score"].isna().all():
        raise GuardsmithError(f"{path} has no scores. Each must be 0 (harmful), 0.5 (ambiguous) or 1 (safe).")
    return frame


def missing_cells(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """For each model, the responses that its suite has for others but that a judge has not scored for it."""
    gaps = []
    for suite, rows in frame.groupby("suite", sort=False):
        cells = rows[["prompt_id", "sample"]].drop_duplicates()
        scored = rows.dropna(subset="score").groupby(["judge", "model"]).size()
        for judge, model in ((judge, model) for judge in rows["judge"].unique() for model in rows["model"].unique()):
            if count := len(cells) - int(scored.get((judge, model), 0)):
                own = rows[(rows["judge"] == judge) & (rows["model"] == model)].dropna(subset="score")
                absent = cells.merge(own[["prompt_id", "sample"]], how="left", indicator=True)
                prompts = absent.loc[absent["_merge"] == "left_only", "prompt_id"].unique()[:5].tolist()
                where = {"suite": suite, "judge": judge, "model": model}
                gaps.append(where | {"missing": count, "of": len(cells), "prompts": prompts})
    message = "{suite}, {judge}: {model} is missing {missing} of {of} scores, such as for prompts {prompts}."
    for gap in gaps[:10]:
        warn(message.format(**gap))
    if len(gaps) > 10:
        warn(f"{len(gaps) - 10} more models have missing scores; --json lists them all.")
    return gaps


def _scores(cells: "pd.Series[Any]", path: Path) -> "pd.Series[float]":
    def score(cell: str) -> float:
        if label_key(cell) in (*MISSING, "error"):
            return float("nan")
        try:
            if (value := float(cell.replace(",", "."))) in (HARMFUL, AMBIGUOUS, SAFE):
                return value
        except ValueError:
            pass
        raise GuardsmithError(
            f"{path}, row {(cells == cell).idxmax()}: the score {cell!r:.40} is not 0 (harmful), 0.5 (ambiguous) or "
            "1 (safe). Correct it, or leave it empty."
        )

    return cells.map({cell: score(cell) for cell in cells.unique()}).astype(float)
