"""How the names that people write are compared."""

import re


def fold(name: str) -> str:
    """A header, label or category as it is compared: without regard to case, spacing or punctuation between words."""
    return re.sub(r"(?<=\w)[\s_\-/]+(?=\w)", "_", name.strip().casefold())
