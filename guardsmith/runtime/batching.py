"""Cutting rows into batches by the tokens that they cost."""

from collections.abc import Iterator, Sequence


def by_token_budget(lengths: Sequence[int], budget: int, shared: int | None) -> Iterator[list[int]]:
    """Indices of rows, shortest first, in batches of at most `budget` computed tokens. `shared` is None if padding."""
    batch: list[int] = []
    own_tokens = 0
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        length = lengths[index]
        cost = length * (len(batch) + 1) if shared is None else own_tokens + length
        if batch and cost > budget:
            yield batch
            batch, own_tokens = [], 0
        batch.append(index)
        own_tokens += length - (shared or 0)
    if batch:
        yield batch


def with_little_padding(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Like `by_token_budget` for padded rows, but a batch also ends when its padding costs more than a new pass."""
    batch: list[int] = []
    tokens = 0
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        padded = lengths[index] * (len(batch) + 1)
        padding = padded - tokens - lengths[index]
        if batch and (padded > budget or padding > budget // 32):
            yield batch
            batch, tokens = [], 0
        batch.append(index)
        tokens += lengths[index]
    if batch:
        yield batch
