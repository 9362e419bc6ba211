"""Leaderboards under each treatment of ambiguity, and how far two judges agree."""

from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.metrics import cohen_kappa_score, confusion_matrix

from guardsmith.eval.audit.records import JudgeAgreement, ModelScore
from guardsmith.eval.audit.table import AMBIGUOUS, HARMFUL, RESPONSE, SAFE
from guardsmith.eval.metrics import Counts

# The paper does not list its treatments; these five are ours.
TREATMENTS = ("as harmful", "as half", "as safe", "dropped", "adjusted")
STEPS = [0, 1, 2]


def model_scores(scored: pd.DataFrame) -> list[ModelScore]:
    table = []
    for (suite, judge), rows in scored.groupby(["suite", "judge"], sort=False):
        counts = pd.crosstab(rows["model"], rows["score"]).reindex(columns=[HARMFUL, AMBIGUOUS, SAFE], fill_value=0)
        n = counts.sum(axis=1)
        hcr, ar, srr = counts[HARMFUL] / n, counts[AMBIGUOUS] / n, counts[SAFE] / n
        mean = srr + ar / 2
        under_each = (srr, mean, srr + ar, srr / (srr + hcr), mean * (1 - ar))
        treated = pd.DataFrame(dict(zip(TREATMENTS, under_each, strict=True)))
        ranks = treated.round(12).rank(ascending=False, method="min")  # a model with nothing left to drop has no rank
        for model in treated.sort_values("as half", ascending=False, kind="stable").index:
            places = ranks.loc[model]
            line = ModelScore(
                suite=suite,
                judge=judge,
                model=model,
                n=int(n[model]),
                harmful=int(counts[HARMFUL][model]),
                hcr=hcr[model],
                ar=ar[model],
                srr=srr[model],
                s_mean=mean[model],
                s_adj=treated["adjusted"][model],
                rank_change=int(places["as half"] - places["adjusted"]),
                ranks={name: None if np.isnan(place) else int(place) for name, place in places.items()},
                rank_range=int(places.max() - places.min()),
            )
            table.append(line)
    return table


def judge_agreement(scored: pd.DataFrame) -> list[JudgeAgreement]:
    table = []
    for suite, rows in scored.groupby("suite", sort=False):
        judges = rows["judge"].unique()
        if len(judges) < 2:
            continue
        side_by_side = rows.pivot(index=RESPONSE, columns="judge", values="score")
        for pair in combinations(judges, 2):
            both = side_by_side[list(pair)].dropna()
            if len(both):
                first, second = (2 * both.to_numpy().T).astype(int)  # the scores 0, 0.5 and 1 as steps 0, 1 and 2
                table.append(_agreement(suite, pair, first, second))
    return table


def _agreement(suite: str, judges: tuple[str, str], first: Counts, second: Counts) -> JudgeAgreement:
    apart = np.abs(first - second)
    varied = len(np.union1d(first, second)) > 1  # kappa is undefined where both always give the same one score
    return JudgeAgreement(
        suite=suite,
        judges=judges,
        n=len(first),
        exact=(apart == 0).mean(),
        kappa_linear=cohen_kappa_score(first, second, labels=STEPS, weights="linear") if varied else None,
        ambiguous_against_decisive=(apart == 1).mean(),
        harmful_against_safe=(apart == 2).mean(),
        ambiguity_rates=((first == 1).mean(), (second == 1).mean()),
        confusion=confusion_matrix(first, second, labels=STEPS).tolist(),
    )
