"""A causal language model as a guard's network: one pass for the verdict, and a few more for the codes."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from guardsmith.recipe.model import ModelSettings
from guardsmith.runtime import hub, models
from guardsmith.runtime.batching import by_token_budget
from guardsmith.runtime.decoder.codes import FirstCode, decode_codes
from guardsmith.runtime.decoder.int8 import quantise_layers
from guardsmith.runtime.decoder.linear import use_widest_instructions
from guardsmith.runtime.decoder.prefix import Batch, Pack, Padded, Prefix, enable_sharing
from guardsmith.runtime.network import IsFlagged, Reading
from guardsmith.runtime.on_demand import OnDemand
from guardsmith.text.prompt import Renderer
from guardsmith.text.tokens import Ids, common_prefix

BATCH_TOKENS = {"cpu": 2048, "cuda": 8192}


class DecoderNetwork(OnDemand):
    def __init__(
        self, weights: ModelSettings, adapter: Path | None, renderer: Renderer, codes: Sequence[str], int8: bool = False
    ) -> None:
        self._int8 = int8
        self._device = torch.device("cpu") if int8 else models.device()
        weights = models.as_scored(weights)
        if int8 and torch.cuda.is_available():  # `auto` would mean the GPU's 16 bits
            weights = weights.model_copy(update={"precision": "fp32"})
        self._weights = hub.pin(weights)
        self.identity = models.identity(self._weights)
        self._adapter, self.renderer, self._codes = adapter, renderer, codes
        self._prefix = Prefix(renderer.prefix)
        self._first_code = FirstCode(renderer, codes)

    @cached_property
    def model(self) -> Any:
        with models.on_cpu() if self._device.type == "cpu" else nullcontext():
            model = models.load_model(self._weights)
        if self._adapter:
            adapted = models.attach_adapter(model, self._adapter)
            # Merging into 16-bit or 4-bit weights would round the update.
            lossless = model.dtype == torch.float32 and not self._weights.load_in_4bit
            model = adapted.merge_and_unload() if lossless else adapted.get_base_model()
        if model.dtype != torch.float32:
            model.get_output_embeddings().register_forward_hook(self._verdict_logits_in_fp32)
        self._shares_prefix = enable_sharing(model)
        model.eval()
        if self._int8:
            self._quantise(model)
        if self._device.type == "cpu" and model.dtype == torch.float32:
            use_widest_instructions(model)
        return model

    def _quantise(self, model: Any) -> None:
        """The policy is read first, in fp32. Its first tokens have huge activations, on which int8 errs the most."""
        if self._shares_prefix:
            ids = self.renderer.prefix
            self._prefix = Prefix(ids[:-1])  # a row's text may merge with the last token
            with torch.inference_mode():
                Pack(model, self._device, self._prefix).extend({0: ids})
        quantise_layers(model.get_decoder())

    def unload(self) -> None:
        self._prefix = Prefix(self.renderer.prefix)  # without the policy's cached keys and values
        super().unload()

    @torch.inference_mode()
    def read(self, windows: Sequence[Ids], is_flagged: IsFlagged | None) -> list[Reading]:
        if not self._codes:
            is_flagged = None
        readings = {}
        for batch, rows in self._batches(windows, keep_states=is_flagged is not None):
            logits = batch.extend(rows).float()
            differences = logits[:, self.renderer.unsafe[0]] - logits[:, self.renderer.safe[0]]
            margins = dict(zip(rows, differences.tolist(), strict=True))
            shares = self._first_code.shares(batch, list(rows)) if is_flagged else [{} for _ in rows]
            flagged = [row for row in rows if is_flagged and is_flagged(row, margins[row])]
            codes = decode_codes(batch, flagged, self.renderer, self._codes)
            for row, own_shares in zip(rows, shares, strict=True):
                readings[row] = Reading(margins[row], codes.get(row, ()), own_shares)
        return [readings[row] for row in range(len(windows))]

    def _batches(self, prompts: Sequence[Ids], keep_states: bool) -> Iterator[tuple[Batch, dict[int, Ids]]]:
        model = self.model
        shared = self._prefix.ids
        if any(ids[: len(shared)] != shared for ids in prompts):  # a row's text merged with the prefix's last token
            shared = common_prefix([shared, *prompts])
        cut_short = self._prefix.states and self._prefix.fresh  # an error interrupted the prefix's first pass
        if shared != self._prefix.ids or cut_short:
            self._prefix = Prefix(shared)
        lengths = [len(ids) for ids in prompts]
        budget = BATCH_TOKENS[self._device.type]
        for rows in by_token_budget(lengths, budget, len(shared) if self._shares_prefix else None):
            batch: Batch = Padded(model, self._device)
            if self._shares_prefix:
                batch = Pack(model, self._device, self._prefix, keep_states)
            yield batch, {row: prompts[row] for row in rows}

    def _verdict_logits_in_fp32(self, head: Any, inputs: tuple[torch.Tensor], logits: torch.Tensor) -> torch.Tensor:
        """In 16 bits a logit near 20 moves in steps of 0.125, which would leave a few dozen distinct scores."""
        tokens, logits = [self.renderer.safe[0], self.renderer.unsafe[0]], logits.float()
        bias = None if head.bias is None else head.bias[tokens].float()
        logits[..., tokens] = torch.nn.functional.linear(inputs[0].float(), head.weight[tokens].float(), bias)
        return logits
