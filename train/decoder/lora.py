"""Where a decoder's adapter goes."""

import re
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from transformers import PreTrainedModel
from transformers.integrations.deepspeed import is_deepspeed_zero3_enabled
from transformers.pytorch_utils import Conv1D

from guardsmith.recipe.model import LoraSettings
from guardsmith.runtime.models import ALTUP


def lora_targets(model: PreTrainedModel) -> list[str]:
    """Every projection inside the language model's layers, by full name: short names would hit a vision tower too."""
    decoder = model.get_decoder()
    inside = set(decoder.modules()) - {model.get_output_embeddings()}
    linear = (torch.nn.Linear, Conv1D)
    names = [name for name, module in model.named_modules() if module in inside and isinstance(module, linear)]
    return [name for name in names if not re.fullmatch(ALTUP, name)]


def add_lora(model: PreTrainedModel, settings: LoraSettings) -> Any:
    names = lora_targets(model)
    # peft would shorten a long list of names to suffixes, so they go in as one pattern.
    in_any_layer = {re.sub(r"(?<=\.)\d+(?=\.|$)", r"\\d+", name) for name in names}
    pattern = "|".join(sorted(in_any_layer))
    config = LoraConfig(
        task_type="CAUSAL_LM",
        r=settings.rank,
        lora_alpha=settings.alpha,
        lora_dropout=settings.dropout,
        target_modules=pattern,
        fan_in_fan_out=isinstance(model.get_submodule(names[0]), Conv1D),
    )
    return get_peft_model(model, config, autocast_adapter_dtype=not is_deepspeed_zero3_enabled())
