"""Recent readings, so that a growing reply or a resent history costs the model only what is new."""

import hashlib
import math
from array import array

from cachetools import TTLCache

from guardsmith.example import Task
from guardsmith.runtime.network import Reading
from guardsmith.text.tokens import Ids

KEPT_SECONDS = 900
KEPT_BYTES = 64 * 2**20
READING_BYTES, BYTES_OF_A_CODE = 600, 64  # about the memory that they take


def window_key(client: str, task: Task | None, window: Ids) -> bytes:
    """A hash, so the store holds no text. Clients do not share readings, or a quick answer would tell on another."""
    whose = ascii((client, task)).encode()
    return hashlib.sha256(whose + array("I", window).tobytes()).digest()


class RecentReadings:
    def __init__(self) -> None:
        self._readings: TTLCache[bytes, Reading] = TTLCache(KEPT_BYTES, KEPT_SECONDS, getsizeof=_size)

    def known(self, keys: list[bytes]) -> dict[bytes, Reading]:
        with self._readings.timer:  # one look at the clock for them all
            return {key: self._readings[key] for key in keys if key in self._readings}

    def keep(self, readings: dict[bytes, Reading]) -> None:
        """Not the failed ones, which may succeed next time."""
        self._readings.update({key: reading for key, reading in readings.items() if math.isfinite(reading.margin)})


def _size(reading: Reading) -> int:
    return READING_BYTES + BYTES_OF_A_CODE * len(reading.code_shares)
