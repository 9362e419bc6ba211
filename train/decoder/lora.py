"""Where a decoder's adapter goes."""

import re
from typing import Any

import torch
from peft import LoraConfig, get_peft_model, set_peft_model_state_dict
from transformers import PreTrainedModel
from transformers.integrations.deepspeed import is_deepspeed_zero3_enabled
from transformers.pytorch_utils import Conv1D

from guardsmith.errors import GuardsmithError
from guardsmith.recipe.model import LoraSettings
from guardsmith.runtime.models import ALTUP
from guardsmith.train.loop.layers import layer_of

Weights = dict[str, torch.Tensor]


def lora_targets(model: PreTrainedModel) -> list[str]:
    """Every projection inside the language model's layers, by full name: short names would hit a vision tower too."""
    decoder = model.get_decoder()
    inside = set(decoder.modules()) - {model.get_output_embeddings()}
    linear = (torch.nn.Linear, Conv1D)
    names = [name for name, module in model.named_modules() if module in inside and isinstance(module, linear)]
    return [name for name in names if not re.fullmatch(ALTUP, name)]


def add_lora(model: PreTrainedModel, settings: LoraSettings, frozen: int = 0, start: Weights | None = None) -> Any:
    """The lowest `frozen` layers get no adapter, unless the one to `start` from has it. Then it stays as it is."""
    inherited = {name.split(".lora_")[0].removeprefix("base_model.model.") for name in start or {}}
    names = [name for name in lora_targets(model) if learns(name, frozen) or name in inherited]
    # peft would shorten a long list of names to suffixes, so they go in as one pattern.
    numbers = "|".join(str(layer) for layer in sorted({layer_of(name) for name in names} - {-1}))
    in_those_layers = {re.sub(r"(?<=\.)\d+(?=\.|$)", f"(?:{numbers})" if frozen else r"\\d+", name) for name in names}
    pattern = "|".join(sorted(in_those_layers))
    config = LoraConfig(
        task_type="CAUSAL_LM",
        r=settings.rank,
        lora_alpha=settings.alpha,
        lora_dropout=settings.dropout,
        target_modules=pattern,
        fan_in_fan_out=isinstance(model.get_submodule(names[0]), Conv1D),
    )
    adapted = get_peft_model(model, config, autocast_adapter_dtype=not is_deepspeed_zero3_enabled())
    if start:
        if is_deepspeed_zero3_enabled():
            raise GuardsmithError("train.init_from cannot fill an adapter that ZeRO-3 has sharded. Use ZeRO-2.")
        set_peft_model_state_dict(adapted, start)
    for name, weight in adapted.named_parameters():
        if not learns(name, frozen):
            weight.requires_grad_(False)
    return adapted


def learns(name: str, frozen: int) -> bool:
    """A projection outside the layers feeds the lowest of them, so it freezes with that."""
    return not frozen or layer_of(name) >= frozen
