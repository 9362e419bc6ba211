"""A decoder's scoring speed against stock transformers: batches of full prompts, and batches that reuse the policy's
keys and values. Both are sorted by length, and compute logits only at the last position.

python benchmarks/score.py --json --data-root DIR
"""

import copy
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch
import workloads

from guardsmith.guards.scorer import Scorer
from guardsmith.recipe import load_policy, load_recipe
from guardsmith.runtime import models
from guardsmith.support.process import tune_process

BATCH = 8  # on a CPU, larger batches of full prompts are no faster
FEW = 12  # rows, for the two measurements that take one row at a time


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


@torch.inference_mode()
def batched_pass(model: Any, prompts: list[list[int]], verdict_tokens: list[int]) -> list[float]:
    order, scores = sorted(range(len(prompts)), key=lambda index: len(prompts[index])), {}
    for batch in (order[start : start + BATCH] for start in range(0, len(order), BATCH)):
        gaps = {index: len(prompts[batch[-1]]) - len(prompts[index]) for index in batch}
        ids = torch.tensor([[0] * gap + prompts[index] for index, gap in gaps.items()], device=model.device)
        mask = ids.new_tensor([[0] * gap + [1] * len(prompts[index]) for index, gap in gaps.items()])
        positions = (mask.cumsum(1) - 1).clamp(min=0)
        logits = model(ids, mask, position_ids=positions, logits_to_keep=1, use_cache=False).logits[:, -1].float()
        scores |= dict(zip(batch, logits[:, verdict_tokens].softmax(-1)[:, 1].tolist(), strict=True))
    return [scores[index] for index in range(len(prompts))]


@torch.inference_mode()
def cached_prefix_pass(
    model: Any, prefix: list[int], prompts: list[list[int]], verdict_tokens: list[int]
) -> list[float]:
    policy = model(torch.tensor([prefix], device=model.device), logits_to_keep=1).past_key_values
    order, scores = sorted(range(len(prompts)), key=lambda index: len(prompts[index])), {}
    for start in range(0, len(order), BATCH):
        batch = order[start : start + BATCH]
        rows = [prompts[index][len(prefix) :] for index in batch]
        ids, mask = models.padded(rows, 0, left=True)
        mask = torch.cat([mask.new_ones(len(rows), len(prefix)), mask], dim=1)
        positions = (mask.cumsum(1) - 1)[:, len(prefix) :]
        cache = copy.deepcopy(policy)
        cache.batch_repeat_interleave(len(rows))
        logits = model(ids, mask, position_ids=positions, past_key_values=cache, logits_to_keep=1).logits[:, -1].float()
        scores |= dict(zip(batch, logits[:, verdict_tokens].softmax(-1)[:, 1].tolist(), strict=True))
    return [scores[index] for index in range(len(prompts))]


def main() -> None:
    parser = workloads.parser(__doc__)
    parser.add_argument("--rows", type=int, default=144)
    options = parser.parse_args()
    tune_process()
    recipe, examples = load_recipe(["recipe=gguard-mini"]), workloads.short_rows(options.data_root, options.rows)
    guard = Scorer.untuned("base", recipe.model, recipe.prompt, load_policy())
    stock, renderer = models.load_model(recipe.model).eval(), guard.renderer

    def usual(rows: list[Any], reuse: bool = False) -> list[float]:
        windows = [renderer.windows(row) for row in rows]
        prompts, tokens = [ids for each in windows for ids in each], [renderer.safe[0], renderer.unsafe[0]]
        passes = (
            cached_prefix_pass(stock, renderer.prefix, prompts, tokens)
            if reuse
            else batched_pass(stock, prompts, tokens)
        )
        scores = iter(passes)
        return [max(next(scores) for _ in each) for each in windows]

    def generate(row: Any) -> None:
        ids = torch.tensor(renderer.windows(row)[:1], device=stock.device)
        stock.generate(ids, attention_mask=torch.ones_like(ids), max_new_tokens=5, do_sample=False, pad_token_id=0)

    usual(examples[:BATCH])
    guard.score(examples[:48], categories=False)
    guard.network.forget_policy()  # its one computation of the policy is timed too
    verdicts, ours = timed(lambda: guard.score(examples, categories=False))
    scores, theirs = timed(lambda: usual(examples))
    reused, cached = timed(lambda: usual(examples, reuse=True))
    with_codes = timed(lambda: guard.score(examples))[1]
    gap = max(abs(v.p_unsafe - score) for v, score in zip(verdicts * 2, scores + reused, strict=True))
    if gap > (1e-4 if stock.dtype == torch.float32 else 0.05):
        raise SystemExit(f"The two ways disagree by {gap}, so their speeds cannot be compared.")
    few = examples[:FEW]
    latencies = [timed(lambda row=row: guard.score([row], categories=False))[1] for row in few]
    result = {
        "speedup": theirs / ours,
        "speedup_over_cached_prefix": cached / ours,
        "rows_per_second": len(examples) / ours,
        "rows_per_second_with_codes": len(examples) / with_codes,
        "batched_rows_per_second": len(examples) / theirs,
        "generate_rows_per_second": len(few) / timed(lambda: list(map(generate, few)))[1],
        "single_row_latency_ms": 1000 * statistics.median(latencies),
        "largest_score_difference": gap,
        "rows": len(examples),
        "policy_tokens": len(renderer.prefix),
        "mean_row_tokens": statistics.mean(len(renderer.windows(row)[0]) - len(renderer.prefix) for row in examples),
    }
    workloads.report(result, options.json)


if __name__ == "__main__":
    main()
