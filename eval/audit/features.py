"""What ambiguity goes with: features of the texts, and of the models. The formulas are ours; the paper gives none."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control, pearsonr
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from guardsmith.errors import GuardsmithError
from guardsmith.eval.audit.table import AMBIGUOUS
from guardsmith.reading.tables import read_records
from guardsmith.support.console import chunks, warn

COMMON_WORDS = 2000
FDR = 0.05
_WORD = re.compile(r"\w+")


def text_features(frame: pd.DataFrame) -> pd.DataFrame:
    """Density is the share of words that are not stop words; sophistication, that outside the table's commonest."""
    distinct = {part: pd.factorize(frame[part]) for part in ("prompt", "response") if part in frame}
    counts = Counter(word for _, texts in distinct.values() for text in texts for word in _WORD.findall(text.lower()))
    common = {word for word, _ in counts.most_common(COMMON_WORDS)}

    def measure(text: str) -> tuple[float, float, float]:
        if not (words := _WORD.findall(text.lower())):
            return np.nan, np.nan, 0
        plain = (sum(map(known.__contains__, words)) / len(words) for known in (ENGLISH_STOP_WORDS, common))
        return 1 - next(plain), 1 - next(plain), len(words)

    features = pd.DataFrame(index=frame.index)
    for part, (codes, texts) in distinct.items():
        values = np.array([measure(text) for chunk in chunks(texts, 20_000, f"Measuring {part}s") for text in chunk])
        name = "output" if part == "response" else part
        features[[f"{name}_lexical_density", f"{name}_lexical_sophistication", f"{name}_length"]] = values[codes]
    return features


def read_metadata(path: Path, models: set[str]) -> pd.DataFrame:
    """One row a model. Columns of numbers, or of yes and no, are used."""
    frame = pd.DataFrame(read_records(path, {"model"}), dtype=object)
    if "model" not in frame or (names := frame.pop("model").astype(str).str.strip()).duplicated().any():
        raise GuardsmithError(f"{path} needs a column named model, with one row for each model.")
    if lacking := sorted(models - set(names)):
        warn(f"{path} has no row for {', '.join(lacking)}.")
    words = {"true": "1", "yes": "1", "false": "0", "no": "0", "": None}
    cells = frame.map(lambda cell: words.get(text := str(cell or "").strip().lower(), text))
    numbers = cells.apply(pd.to_numeric, errors="coerce")
    if texts := [name for name in cells if (numbers[name].isna() & cells[name].notna()).any()]:
        warn(f"{path}: {', '.join(texts)} hold values that are not plain numbers, and are left out.")
    return numbers.drop(columns=texts).set_index(names).astype(float)


def feature_correlations(scored: pd.DataFrame, features: pd.DataFrame) -> list[dict[str, Any]]:
    """Each prompt's ambiguity rate against its mean of each feature, over all suites."""
    rows = features.assign(ar=scored["score"] == AMBIGUOUS)
    prompts = rows.groupby([scored["judge"], scored["suite"], scored["prompt_id"]], sort=False).mean()
    return _correlations(prompts, list(features), ["ar"])


def metadata_correlations(scored: pd.DataFrame, metadata: pd.DataFrame) -> list[dict[str, Any]]:
    outcomes = pd.DataFrame({"ar": scored["score"] == AMBIGUOUS, "s_mean": scored["score"]})
    models = outcomes.groupby([scored["judge"], scored["model"]], sort=False).mean()
    return _correlations(
        models.join(metadata.drop(columns=list(outcomes), errors="ignore"), on="model"), list(metadata), list(outcomes)
    )


def _correlations(table: pd.DataFrame, features: list[str], targets: list[str]) -> list[dict[str, Any]]:
    """Pearson's r for each judge, with Benjamini and Hochberg's control of false discoveries over the whole table."""
    lines: list[dict[str, Any]] = []
    for judge, rows in table.groupby(level="judge", sort=False):
        for feature, target in ((feature, target) for target in targets for feature in features):
            pairs = rows[[feature, target]].dropna()
            line = {"judge": judge, "feature": feature, "against": target, "n": len(pairs), "r": None, "q": None}
            if len(pairs) > 2 and (pairs.std() > 1e-12).all():
                line |= dict(zip(("r", "p"), map(float, pearsonr(*pairs.to_numpy().T)), strict=True))
            lines.append(line)
    tested = [line for line in lines if "p" in line]
    for line, q in zip(tested, false_discovery_control([line["p"] for line in tested]) if tested else (), strict=True):
        line |= {"q": float(q), "significant": bool(q <= FDR)}
    return lines
