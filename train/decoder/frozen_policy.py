"""Layers that do not learn read the policy in the same way at every step, so they read it once for the whole run."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel

from guardsmith.runtime.decoder.prefix import Pack, Prefix
from guardsmith.text.tokens import Ids, common_prefix


class FrozenPolicy:
    """`ids` are any row's. A batch shares as many of them as all its rows start with."""

    def __init__(self, model: PreTrainedModel, ids: Ids, frozen: int) -> None:
        decoder = model.get_decoder()
        layers = (decoder.h if hasattr(decoder, "h") else decoder.layers)[:frozen]
        self._read, self._frozen = Prefix(ids[:-1]), frozen
        outputs: list[Tensor] = []
        with torch.no_grad(), layers[-1].register_forward_hook(lambda _, __, output: outputs.append(output)):
            Pack(model.eval(), model.device, self._read).extend({0: ids})
        self._output = outputs[0]
        for layer in layers:
            layer.forward = partial(self._without_policy, layer.forward)

    def prefix(self, prompts: Iterable[Ids]) -> Prefix:
        prefix = Prefix(common_prefix([self._read.ids, *prompts]), self._frozen)
        for layer in range(self._frozen):
            keys, values = self._read.states[layer]
            prefix.states[layer] = keys[:, :, : len(prefix.ids)], values[:, :, : len(prefix.ids)]
        return prefix

    def _without_policy(
        self, forward: Callable[..., Tensor], hidden: Tensor, *arguments: Any, **options: Any
    ) -> Tensor:
        """The policy's places get the output of the highest frozen layer, as only the next one reads them."""
        if "pack" not in options:
            return forward(hidden, *arguments, **options)
        shared = len(options["pack"].prefix.ids)

        def of_rows(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(of_rows, value))
            is_by_token = isinstance(value, Tensor) and value.shape[:2] == hidden.shape[:2]
            return value[:, shared:] if is_by_token else value

        options = {name: of_rows(value) for name, value in options.items()}
        # Checkpointing asks for the gradient of the embeddings, which would bring a backward pass down here.
        rows = forward(of_rows(hidden).detach(), *of_rows(arguments), **options)
        return torch.cat([self._output[:, :shared], rows], dim=1)


def can_freeze_policy(model: PreTrainedModel) -> bool:
    """Gemma 4's upper layers may attend to a lower one's keys, which would then lack the policy."""
    return not getattr(model.config.get_text_config(), "num_kv_shared_layers", 0)
