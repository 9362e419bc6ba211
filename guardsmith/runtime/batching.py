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
