"""The loss on the answer, computed only at the answer's positions."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, nll_loss

from guardsmith.example import Example
from guardsmith.runtime.batching import by_token_budget
from guardsmith.runtime.decoder.prefix import Batch, Model, Pack, Padded, Prefix
from guardsmith.text.prompt import Renderer, Row
from guardsmith.text.tokens import Ids, common_prefix
from guardsmith.train.decoder.frozen_policy import FrozenPolicy
from guardsmith.train.loop.objective import RowStats


@dataclass(frozen=True)
class AnswerObjective:
    renderer: Renderer
    verdict_weight: float
    share_prefix: bool
    frozen_policy: FrozenPolicy | None = None

    def row(self, example: Example, window: Ids) -> Row:
        return self.renderer.row(example, window)

    def micro_batches(self, rows: Sequence[Row], tokens: int) -> list[list[int]]:
        shared = len(common_prefix(row.prompt[:-1] for row in rows)) if self.share_prefix else None
        lengths = [len(row.prompt) + len(row.answer) - 1 for row in rows]
        return list(by_token_budget(lengths, tokens, shared))

    def targets(self, row: Row) -> int:
        return len(row.answer)

    def measure(self, model: Model, rows: Sequence[Row], device: torch.device) -> RowStats:
        batch: Batch = Padded(model, device)
        if self.share_prefix:
            prompts = [row.prompt[:-1] for row in rows]
            prefix = self.frozen_policy.prefix(prompts) if self.frozen_policy else Prefix(common_prefix(prompts))
            batch = Pack(model, device, prefix)
        lengths = {index: len(row.answer) for index, row in enumerate(rows)}
        logits = batch.extend({index: row.prompt + row.answer[:-1] for index, row in enumerate(rows)}, lengths)
        targets = torch.tensor([token for row in rows for token in row.answer], device=device)
        counts = list(lengths.values())
        losses, margins = [], []
        # A row at a time, as a large vocabulary makes the logits of a whole batch too big for any cache.
        for own, answer in zip(logits.split(counts), targets.split(counts), strict=True):
            log_chances = own.float().log_softmax(-1)
            losses.append(nll_loss(log_chances, answer, reduction="sum"))
            margins.append(log_chances[0, self.renderer.unsafe[0]] - log_chances[0, self.renderer.safe[0]])
        return RowStats(
            answer_loss=torch.stack(losses),
            targets=torch.tensor(counts, device=device).float(),
            margin=torch.stack(margins),
            unsafe=torch.tensor([row.unsafe for row in rows], device=device),
        )

    def loss(self, stats: RowStats, rows: float, targets: float) -> Tensor:
        verdict = binary_cross_entropy_with_logits(stats.margin, stats.unsafe, reduction="sum") / rows
        return self.verdict_weight * verdict + (1 - self.verdict_weight) * stats.answer_loss.sum() / targets
