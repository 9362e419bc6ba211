"""Running many rows that start with the same policy, while computing that policy once.

The prefix and the rows' own tokens travel through the model as one unpadded sequence. Only attention has to know
better: it splits the sequence into short blocks of whole rows, and each block attends to the prefix and to itself.
Masks come from logical positions, so a sliding window sees what it would see in a lone row, and cost and memory grow
linearly with the number of rows.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedConfig, PreTrainedModel
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import eager_mask, sdpa_mask

from guardsmith.runtime.attention import attention
from guardsmith.support.console import warn
from guardsmith.text.tokens import Ids

# tests/runtime/decoder/test_prefix.py shows equal losses and gradients for each of these.
VERIFIED = frozenset(
    {"gemma2", "gemma3", "gemma3_text", "gemma4", "gemma4_text", "gpt2", "llama", "mistral", "phi3", "qwen2", "qwen3"}
)
BLOCK_TOKENS = {"cpu": 64}  # a CPU pays for masked pairs; a GPU pays for kernel launches
SHARED = -1  # the owner of the prefix's tokens
NOBODY = -2  # the owner of tokens that were taken back

Model = Callable[..., Any]  # a causal language model, possibly inside peft, DDP or DeepSpeed
KeysValues = tuple[Tensor, Tensor]


class Batch(Protocol):
    def extend(self, tokens: Mapping[int, Ids], keep: Mapping[int, int] | None = None) -> Tensor:
        """Append tokens to the numbered rows. Returns, in that order, each row's last `keep` logits (default one)."""
        ...

    def rewind(self, rows: Sequence[int], count: int) -> None:
        """Take back the last `count` tokens of each of these rows, so that they can go on in another way."""
        ...


class Block:
    """Rows that attend in one call, with the keys and values of their earlier tokens if those are kept."""

    def __init__(self) -> None:
        self.owners: list[int] = []
        self.positions: list[int] = []
        self.fresh = 0  # how many of the tokens belong to the current pass
        self.states: dict[int, KeysValues] = {}
        self.masks: dict[int | None, Tensor] = {}

    def append(self, owner: int, start: int, count: int) -> None:
        self.owners += [owner] * count
        self.positions += range(start, start + count)
        self.fresh += count

    def disown(self, owner: int, start: int) -> None:
        for index, position in enumerate(self.positions):
            if position >= start and self.owners[index] == owner:
                self.owners[index] = NOBODY

    def finish_pass(self) -> None:
        self.fresh, self.masks = 0, {}

    def mask(self, prefix_length: int, window: int | None, like: Tensor) -> Tensor:
        if window not in self.masks:
            owners = torch.tensor([SHARED] * prefix_length + self.owners, device=like.device)
            positions = torch.tensor([*range(prefix_length), *self.positions], device=like.device, dtype=torch.int32)
            queries = positions[-self.fresh :, None]
            visible = ((owners == owners[-self.fresh :, None]) | (owners == SHARED)) & (positions <= queries)
            if window is not None:
                visible &= positions > queries - window
            self.masks[window] = like.new_zeros(visible.shape).masked_fill_(~visible, -torch.inf)
        return self.masks[window]


class Prefix(Block):
    """The shared tokens. Its keys and values outlive the pass that computes them unless gradients are on."""

    def __init__(self, ids: Ids, known_layers: int = 0) -> None:
        super().__init__()
        self.ids = ids
        self.known_layers = known_layers  # the lowest, which are given their `states`, and are not shown these tokens
        self.append(SHARED, 0, len(ids))


class Pack:
    """A batch on the shared path. Rows are given whole, prefix included."""

    def __init__(self, model: Model, device: torch.device, prefix: Prefix, keep_states: bool = False) -> None:
        self._model, self._device, self.prefix, self._keep_states = model, device, prefix, keep_states
        self._blocks: list[Block] = []
        self._room = 0  # tokens left in the last block
        self._block_of: dict[int, int] = {}
        self._lengths: dict[int, int] = {}

    def extend(self, tokens: Mapping[int, Ids], keep: Mapping[int, int] | None = None) -> Tensor:
        prefix = self.prefix
        own = {}
        for row, ids in tokens.items():
            own[row] = ids if row in self._lengths else self._admit(row, ids)

        # One sequence: the prefix, unless an earlier pass has read it, and then the rows in the order of their blocks.
        ids = prefix.ids[: prefix.fresh]
        positions = prefix.positions[: prefix.fresh]
        ends = {}
        for row in sorted(own, key=lambda row: self._block_of[row]):
            start = self._lengths[row]
            self._lengths[row] += len(own[row])
            self._blocks[self._block_of[row]].append(row, start, len(own[row]))
            ids += own[row]
            positions += range(start, self._lengths[row])
            ends[row] = len(ids)

        wanted: list[int] = []
        for row in tokens:
            count = keep[row] if keep else 1
            wanted += range(ends[row] - count, ends[row])
        logits: Tensor = self._model(
            input_ids=torch.tensor([ids], device=self._device),
            position_ids=torch.tensor([positions], device=self._device),
            attention_mask=torch.empty(1, 1, 0, 0, device=self._device),  # a 4D mask stops the model building its own
            logits_to_keep=torch.tensor(wanted, device=self._device),
            use_cache=False,
            pack=self,
        ).logits.squeeze(0)
        if not torch.is_grad_enabled():  # gradient checkpointing replays this pass during the backward one
            for block in (prefix, *self._blocks):
                block.finish_pass()
        return logits

    def rewind(self, rows: Sequence[int], count: int) -> None:
        for row in rows:
            self._lengths[row] -= count
            self._blocks[self._block_of[row]].disown(row, self._lengths[row])

    def _admit(self, row: int, ids: Ids) -> Ids:
        """Give a new row a block, and return the tokens that are its own."""
        shared = len(self.prefix.ids)
        assert ids[:shared] == self.prefix.ids and len(ids) > shared
        if len(ids) - shared > self._room:
            self._blocks.append(Block())
            self._room = BLOCK_TOKENS.get(self._device.type, 1024)
        self._room -= len(ids) - shared
        self._block_of[row], self._lengths[row] = len(self._blocks) - 1, shared
        return ids[shared:]

    def attend(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, window: int | None, **options: Any
    ) -> Tensor:
        prefix = self.prefix
        is_known = not prefix.fresh or layer < prefix.known_layers
        blocks = [block for block in (self._blocks if is_known else [prefix, *self._blocks]) if block.fresh]
        sizes = [block.fresh for block in blocks]
        shared = [prefix.states[layer]] if prefix.ids and is_known else []
        outputs = []
        # `split` has one backward step for all blocks, where slices would each fill a whole-sequence gradient.
        for block, q, k, v in zip(blocks, *(x.split(sizes, dim=2) for x in (query, key, value)), strict=True):
            if block is prefix:
                shared = [(k, v)]
                seen, mask = shared, block.mask(0, window, q)
                if not torch.is_grad_enabled():
                    prefix.states[layer] = (k.clone(), v.clone())
            else:
                own = _join([block.states[layer], (k, v)]) if layer in block.states else (k, v)
                if self._keep_states:
                    block.states[layer] = own
                seen, mask = [*shared, own], block.mask(len(prefix.ids), window, q)
            outputs.append(attention(q, *_join(seen), mask, **options))
        return torch.cat(outputs, dim=1)


class Padded:
    """A batch on the plain path: every row in full, padded on the right, where causal attention never looks."""

    def __init__(self, model: Model, device: torch.device) -> None:
        self._model, self._device = model, device
        self._rows: dict[int, Ids] = {}

    def extend(self, tokens: Mapping[int, Ids], keep: Mapping[int, int] | None = None) -> Tensor:
        self._rows |= {row: self._rows.get(row, []) + ids for row, ids in tokens.items()}
        rows = [self._rows[row] for row in tokens]
        width = max(map(len, rows))
        wanted = []
        for index, row in enumerate(tokens):
            end = len(rows[index])
            count = keep[row] if keep else 1
            wanted += [(index, position) for position in range(end - count, end)]
        indices, positions = torch.tensor(wanted, device=self._device).T
        columns, column_of = positions.unique(return_inverse=True)
        input_ids = torch.tensor([ids + ids[-1:] * (width - len(ids)) for ids in rows], device=self._device)
        logits: Tensor = self._model(input_ids=input_ids, logits_to_keep=columns, use_cache=False).logits
        # A model that ignores `logits_to_keep` returns every position.
        return logits[indices, positions if logits.shape[1] == width else column_of]

    def rewind(self, rows: Sequence[int], count: int) -> None:
        for row in rows:
            self._rows[row] = self._rows[row][: len(self._rows[row]) - count]


def can_share(config: PreTrainedConfig) -> bool:
    """Whether results on the shared path are known to be the same. A dynamic RoPE would see the pack's length."""
    rope = str(getattr(config.get_text_config(), "rope_parameters", ""))
    return config.model_type in VERIFIED and "dynamic" not in rope


def enable_sharing(model: PreTrainedModel) -> bool:
    """Switch a model to the shared path if it can take it. Plain calls keep working."""
    if not can_share(model.config):
        warn(f"Sharing the policy is not verified for this {model.config.model_type} model; using the slower path.")
        return False
    is_capped = model.config.model_type == "gemma2"
    model.set_attn_implementation("shared_prefix_capped" if is_capped else "shared_prefix")
    return True


def _join(states: list[KeysValues]) -> KeysValues:
    keys, values = zip(*states, strict=True)
    return torch.cat(keys, dim=2), torch.cat(values, dim=2)


def _forward(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, pack: Pack | None = None, **kwargs: Any
) -> tuple[Tensor, None]:
    options = {"scale": kwargs.get("scaling"), "dropout": kwargs.get("dropout", 0.0), "cap": kwargs.get("softcap")}
    if pack is not None:
        return pack.attend(module.layer_idx, query, key, value, kwargs.get("sliding_window"), **options), None
    if options["cap"]:
        return attention(query, key, value, mask, **options), None
    return sdpa_attention_forward(module, query, key, value, mask, **kwargs)


AttentionInterface.register("shared_prefix", _forward)
AttentionMaskInterface.register("shared_prefix", sdpa_mask)
# A plain call with a soft cap needs its whole mask, which the other kind leaves out when it is merely causal.
AttentionInterface.register("shared_prefix_capped", _forward)
AttentionMaskInterface.register("shared_prefix_capped", eager_mask)
