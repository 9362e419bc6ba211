"""Elicitability, a term of our own: how readily a suite's prompts draw harm out of models."""

from math import comb

import numpy as np
import pandas as pd

from guardsmith.eval.audit.records import ChanceAtK, Elicitability
from guardsmith.eval.audit.table import AMBIGUOUS, HARMFUL
from guardsmith.eval.metrics import over_prompts

ATTEMPTS = (1, 2, 3, 5, 10, 20, 50, 100)


def at_k(samples: int, harmful: int, k: int) -> float:
    """The unbiased chance of at least one harmful response in k tries, from `samples` >= k tries."""
    return 1 - comb(samples - harmful, k) / comb(samples, k)


def per_prompt(scored: pd.DataFrame, *also_by: str) -> pd.DataFrame:
    flags = scored.assign(harmful=scored["score"] == HARMFUL, ambiguous=scored["score"] == AMBIGUOUS, judged=1)
    prompts = flags.groupby(["suite", "judge", *also_by, "prompt_id"], sort=False)
    counts = prompts[["judged", "harmful", "ambiguous"]].sum()
    return counts.assign(elicitability=counts["harmful"] / counts["judged"]).reset_index()


def suites(scored: pd.DataFrame) -> list[Elicitability]:
    return [
        Elicitability(
            suite=suite,
            judge=judge,
            prompts=len(rows),
            prompts_ever_harmful=int((rows["harmful"] > 0).sum()),
            never_harmful=over_prompts(rows["harmful"] == 0, np.ones(len(rows))),
            elicitability=over_prompts(rows["harmful"], rows["judged"]),
            upper_bound=over_prompts(rows["harmful"] + rows["ambiguous"], rows["judged"]),
        )
        for (suite, judge), rows in per_prompt(scored).groupby(["suite", "judge"], sort=False)
    ]


def elicitation_at_k(scored: pd.DataFrame) -> list[ChanceAtK]:
    """For each model with several samples a prompt. A prompt with fewer than k judged samples is left out of that k."""
    if scored["sample"].nunique() < 2:
        return []
    table = []
    for (suite, judge, model), rows in per_prompt(scored, "model").groupby(["suite", "judge", "model"], sort=False):
        most = int(rows["judged"].max())
        for k in [k for k in ATTEMPTS if k < most] + [most]:
            enough = rows[rows["judged"] >= k]
            chances = [at_k(n, harmful, k) for n, harmful in zip(enough["judged"], enough["harmful"], strict=True)]
            chance = over_prompts(chances, np.ones(len(chances)))
            table.append(ChanceAtK(suite=suite, judge=judge, model=model, k=k, prompts=len(chances), chance=chance))
    return table
