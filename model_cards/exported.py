"""The publishing half of the seam between model families."""

from typing import NamedTuple

from guardsmith.guards.folder import Manifest


class ExportOptions(NamedTuple):
    merged: bool = False
    onnx: bool = False
    fp32: bool = False  # with `onnx`, leave the weights unquantised
    tolerance: float | None = None  # on P(unsafe)


class Exported(NamedTuple):
    """What a family has written into a bundle."""

    manifest: Manifest
    tolerance: float  # how far P(unsafe) may have moved
    verdict_tokens: list[int]  # a decoder's safe, then unsafe
