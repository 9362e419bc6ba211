"""Near-duplicate search: MinHash bands propose pairs, and exact Jaccard similarity decides.

The signatures are datasketch's, computed for thousands of texts at once. Its index is not used: its bands balance
false against missed candidates and find under half of the pairs at the threshold, while ours are chosen for recall.
"""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from datasketch import MinHash
from numpy.typing import NDArray

from guardsmith.support.console import progress

SHINGLE = 5
PERMUTATIONS = 192
MISS_RATE = 0.002  # the chance that no band proposes a pair exactly at the threshold
CHUNK_CHARS = 2**16  # what fits a core's cache
CHUNK_PAIRS = 2**16

Item = tuple[str, ...]  # normalised texts; two items match when each of their fields does
Indices = NDArray[np.intp]


class Match(NamedTuple):
    earlier: int
    jaccard: float


def normalise(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def shingles(text: str) -> set[str]:
    return {text[start : start + SHINGLE] for start in range(max(1, len(text) - SHINGLE + 1))}


def find_matches(items: Sequence[Item], threshold: float, references: int | None = None) -> dict[int, Match]:
    """For each item that has one, an earlier item at or above the threshold.

    With `references`, the first so many items are the only possible matches, and only the rest are looked up.
    """
    first: dict[Item, int] = {}
    copy_of = [first.setdefault(item, index) for index, item in enumerate(items)]
    places = list(first.values())
    distinct_references = None if references is None else sum(place < references for place in places)
    near = _Search(list(first), threshold, distinct_references).run()
    found = {places[index]: Match(places[match.earlier], match.jaccard) for index, match in near.items()}
    for index, original in enumerate(copy_of):
        if index == original or index < (references or 0):
            continue
        if references is None or original < references:
            found[index] = Match(original, 1.0)
        elif original in found:
            found[index] = found[original]
    return dict(sorted(found.items()))


def shingle_hashes(texts: Sequence[str]) -> tuple[NDArray[np.uint32], Indices]:
    """A 32-bit hash of every shingle, and where each text's hashes start."""
    padded = [text.ljust(SHINGLE, "\0") for text in texts]
    points = np.frombuffer("".join(padded).encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.uint64)
    rolling = np.zeros(len(points) - SHINGLE + 1, np.uint64)
    for offset in range(SHINGLE):
        rolling += points[offset : offset + len(rolling)]
        rolling *= np.uint64(0x9E3779B97F4A7C15)
    ends = np.cumsum([len(text) for text in padded])
    straddling = (ends[:-1, None] - np.arange(1, SHINGLE)).ravel()
    starts = np.concatenate([[0], ends[:-1]]) - np.arange(len(texts)) * (SHINGLE - 1)
    return (np.delete(rolling, straddling) >> np.uint64(32)).astype(np.uint32), starts


def signatures(texts: Sequence[str], count: int = PERMUTATIONS) -> NDArray[np.uint8]:
    """The low byte of each MinHash value: a quarter of the memory, for one chance agreement in 256."""
    multipliers, offsets = MinHash(num_perm=count, scheme="affine32").permutations
    result = np.empty((len(texts), count), np.uint8)
    with progress("Hashing", len(texts)) as advance:
        for rows in _runs(np.fromiter((len(text) + SHINGLE for text in texts), np.intp), CHUNK_CHARS):
            hashes, starts = shingle_hashes(texts[rows])
            for shift, factor in (
                (16, 0x85EBCA6B),
                (13, 0xC2B2AE35),
                (16, 1),
            ):  # MurmurHash3's finaliser, as datasketch
                hashes = (hashes ^ (hashes >> shift)) * np.uint32(factor)
            permuted, minima = np.empty_like(hashes), np.empty((count, len(starts)), np.uint32)
            for multiplier, offset, minimum in zip(multipliers, offsets, minima, strict=True):
                np.multiply(hashes, multiplier, out=permuted)
                permuted += offset
                np.minimum.reduceat(permuted, starts, out=minimum)
            result[rows] = minima.T
            advance(len(starts))
    return result


def banding(threshold: float) -> tuple[int, int]:
    """The bands and their width: as selective as `MISS_RATE` allows, and no more bands than it takes."""
    for width in range(8, 0, -1):
        for bands in range(1, PERMUTATIONS // width + 1):
            if (1 - threshold**width) ** bands <= MISS_RATE:
                return bands, width
    return PERMUTATIONS, 1


def _runs(sizes: Indices, limit: int) -> Iterator[slice]:
    """Consecutive slices whose sizes add up to about `limit`."""
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // limit)) + 1
    edges = [0, *cuts.tolist(), len(sizes)] if len(sizes) else []
    return map(slice, edges[:-1], edges[1:])


class _Search:
    """An item leaves the search at its first verified match, so a crowd of near copies costs one comparison each."""

    def __init__(self, items: list[Item], threshold: float, references: int | None) -> None:
        self.items, self.threshold = items, threshold
        positions = np.arange(len(items))
        self.is_reference = positions < (len(items) if references is None else references)
        self.unmatched = positions >= (references or 0)
        self.matches: dict[int, Match] = {}
        self.rejected: set[tuple[int, int]] = set()
        self.shingles = lru_cache(maxsize=2048)(shingles)
        # Four standard deviations below the agreement expected of a pair at the threshold.
        self.least_agreement = threshold * PERMUTATIONS - 4 * math.sqrt(PERMUTATIONS * threshold * (1 - threshold))

    def run(self) -> dict[int, Match]:
        if not (self.is_reference.any() and self.unmatched.any()):
            return {}
        # The fields share each band, so a pair that is alike in only one of them is seldom proposed.
        fields = [signatures(texts, PERMUTATIONS // len(self.items[0])) for texts in zip(*self.items, strict=True)]
        self.signatures = np.stack(fields, axis=2).reshape(len(self.items), -1)
        bands, width = banding(self.threshold)
        with progress("Matching", bands) as advance:
            for band in range(bands):
                self._search_band(self.signatures[:, band * width : (band + 1) * width])
                advance(1)
        return self.matches

    def _search_band(self, band: NDArray[np.uint8]) -> None:
        key_bytes = np.zeros((len(band), 8), np.uint8)
        key_bytes[:, : band.shape[1]] = band
        # With the index in the low bits, one plain sort groups the buckets and orders each by position.
        bits = np.uint64(len(band).bit_length())
        keys = (key_bytes.view(np.uint64).ravel() * np.uint64(0x9E3779B97F4A7C15)) >> bits << bits
        packed = np.sort(keys | np.arange(len(band), dtype=np.uint64))
        order = (packed & ((np.uint64(1) << bits) - np.uint64(1))).astype(np.intp)
        opens_bucket = np.concatenate([[True], np.diff(packed >> bits) != 0])
        references = order[self.is_reference[order]]
        references_before = np.cumsum(self.is_reference[order]) - self.is_reference[order]
        first = np.maximum.accumulate(np.where(opens_bucket, references_before, 0))
        queries, left, step = order, references_before - first, 1
        while (active := (left > 0) & self.unmatched[queries]).any():
            queries, first, left = queries[active], first[active], left[active]
            counts = np.minimum(left, step)
            for run in _runs(counts, CHUNK_PAIRS):
                within = np.arange(counts[run].sum()) - np.repeat(np.cumsum(counts[run]) - counts[run], counts[run])
                self._verify(
                    np.repeat(queries[run], counts[run]), references[np.repeat(first[run], counts[run]) + within]
                )
            first, left, step = first + counts, left - counts, step * 4

    def _verify(self, queries: Indices, candidates: Indices) -> None:
        agreement = (self.signatures[queries] == self.signatures[candidates]).sum(axis=1, dtype=np.int16)
        plausible = np.flatnonzero(agreement >= self.least_agreement)
        best_first = plausible[np.lexsort((-agreement[plausible], queries[plausible]))]
        for pair in zip(queries[best_first].tolist(), candidates[best_first].tolist(), strict=True):
            query, candidate = pair
            if query in self.matches or pair in self.rejected:
                continue
            similarity = min(map(self._jaccard, self.items[query], self.items[candidate]))
            if similarity >= self.threshold:
                self.matches[query], self.unmatched[query] = Match(candidate, similarity), False
            else:
                self.rejected.add(pair)

    def _jaccard(self, text: str, other: str) -> float:
        a, b = self.shingles(text), self.shingles(other)
        shared = len(a & b)
        return shared / (len(a) + len(b) - shared)
