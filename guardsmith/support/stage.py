"""What every stage does around its work in a run's folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from guardsmith.support.locks import writing
from guardsmith.support.process import file_errors_explained, is_first_process, left_as_found, set_torch_variables
from guardsmith.support.storage import settle


@contextmanager
def stage(run: Path, purpose: str) -> Iterator[None]:
    """Be the run's one writer, explain a full disk, and leave the caller's process as it was."""
    with left_as_found(), file_errors_explained(run), writing(run, purpose):
        set_torch_variables()
        if is_first_process():
            for name in ("data", "guard", "eval", "elicit"):
                settle(run / name)
        yield
