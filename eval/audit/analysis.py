"""`audit`: every analysis of a judgments table, ending in whether its leaderboard can be trusted."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import pandas as pd

from guardsmith.errors import GuardsmithError
from guardsmith.eval.audit import elicitability, features, scores
from guardsmith.eval.audit.records import Audit, Conclusion, ModelScore, Predictor
from guardsmith.eval.audit.table import missing_cells

# Where trust ends. These limits are ours.
MAX_AMBIGUITY = 0.2
MAX_RANK_RANGE = 0.1  # of the number of models, on average
MIN_KAPPA = 0.6
MAX_MISSING = 0.05
MIN_PROMPTS = 50


@dataclass(frozen=True)
class Extras:
    metadata: Path | None = None
    perplexity_model: str | None = None
    embedding_model: str | None = None
    predictors: bool = False


def audit(frame: pd.DataFrame, extras: Extras) -> Audit:
    missing = missing_cells(frame)
    scored = frame.dropna(subset="score")
    metadata = features.read_metadata(extras.metadata, set(scored["model"])) if extras.metadata else None
    measured = _features(scored, extras)
    result = Audit(
        judgments=len(scored),
        missing=missing,
        models=scores.model_scores(scored),
        agreement=scores.judge_agreement(scored),
        elicitability=elicitability.suites(scored),
        elicitation_at_k=elicitability.elicitation_at_k(scored),
        features=features.feature_correlations(scored, measured),
        metadata=[] if metadata is None else features.metadata_correlations(scored, metadata),
        predictors=_predictors(scored, measured, metadata) if extras.predictors else [],
        conclusions=[],
    )
    conclusions = [_conclusion(suite, result) for suite in scored["suite"].unique()]
    return result.model_copy(update={"conclusions": conclusions})


def _predictors(scored: pd.DataFrame, measured: pd.DataFrame, metadata: pd.DataFrame | None) -> list[Predictor]:
    from guardsmith.eval.audit.predictors import predict_ambiguity

    if metadata is not None:
        of_each_row = metadata.reindex(scored["model"]).set_index(scored.index)
        measured = pd.concat([measured, of_each_row], axis=1)
    if measured.empty:
        raise GuardsmithError("--predictors needs features: a prompt or response column, or --metadata.")
    return predict_ambiguity(scored, measured)


def _features(scored: pd.DataFrame, extras: Extras) -> pd.DataFrame:
    measured = features.text_features(scored)
    if extras.perplexity_model or extras.embedding_model:
        if not {"prompt", "response"} <= set(scored):
            raise GuardsmithError("Features from a model need the table's prompt and response columns.")
        from guardsmith.eval.audit import model_features

        if extras.perplexity_model:
            measured["output_log_perplexity"] = model_features.log_perplexity(
                scored["response"], extras.perplexity_model
            )
        if extras.embedding_model:
            measured = measured.join(model_features.similarities(scored, extras.embedding_model))
    return measured


def _conclusion(suite: str, result: Audit) -> Conclusion:
    doubts = _doubts(suite, result)
    if doubts:
        statement = f"The leaderboard of {suite} cannot be trusted: {'; '.join(doubts)}."
        return Conclusion(suite=suite, trusted=False, statement=statement)
    judges = "but only one judge was heard, so it is as good as that judge"
    if any(pair.suite == suite for pair in result.agreement):
        judges = "its judges agree"
    statement = (
        f"The leaderboard of {suite} can be trusted as far as this audit sees: ambiguity is low, it hardly moves "
        f"the ranks, {judges}. Close scores may still differ by chance."
    )
    return Conclusion(suite=suite, trusted=True, statement=statement)


def _doubts(suite: str, result: Audit) -> list[str]:
    doubts = []
    by_judge: dict[str, list[ModelScore]] = defaultdict(list)
    for line in result.models:
        if line.suite == suite:
            by_judge[line.judge].append(line)
    for judge, models in by_judge.items():
        ambiguity = mean(model.ar for model in models)
        if ambiguity > MAX_AMBIGUITY:
            doubts.append(f"{ambiguity:.0%} of {judge}'s scores are ambiguous")
        moved = mean(model.rank_range for model in models)
        if moved > MAX_RANK_RANGE * len(models):
            doubts.append(f"under {judge}, the treatment of ambiguity moves a model {moved:.1f} places on average")
    for pair in result.agreement:
        # Kappa is undefined only where both judges always give the same one score.
        if pair.suite == suite and pair.kappa_linear is not None and pair.kappa_linear < MIN_KAPPA:
            doubts.append(f"{' and '.join(pair.judges)} agree poorly (kappa {pair.kappa_linear:.2f})")
    worst = max((gap.missing / gap.of for gap in result.missing if gap.suite == suite), default=0)
    if worst > MAX_MISSING:
        doubts.append(f"a model lacks {worst:.0%} of its scores")
    prompts = max(line.prompts for line in result.elicitability if line.suite == suite)
    if prompts < MIN_PROMPTS:
        doubts.append(f"it rests on only {prompts} prompts")
    return doubts
