"""Process-wide settings for our own commands. Programs that import guardsmith keep theirs."""

import atexit
import ctypes
import gc
import logging
import os
import platform
import random
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from guardsmith.errors import GuardsmithError
from guardsmith.support.console import printable, stderr

# safetensors, torch, Arrow and SQLite each report a full disk with an error of their own.
_NO_ROOM = re.compile("No space left|File too large|[Qq]uota exceeded|disk is full|file write failed|unexpected pos")
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def set_torch_variables() -> None:
    """Each is read once, as torch loads or at its first product. The user's own value stands."""
    # OpenMP's threads spin while they wait, and so keep from its core the very thread that they wait for.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    # Two caches keep a kernel for each shape. Packed rows bring new shapes at every step, and a thousand stale
    # kernels splinter the heap until a fifth of a long run goes on malloc.
    os.environ.setdefault("LRU_CACHE_CAPACITY", "256")
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "256")


def tune_process() -> None:
    set_torch_variables()
    # The libraries make a million lasting objects, and full collections walk them all, on import and again on exit.
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    atexit.register(gc.freeze)
    # On some CPUs, importing bitsandbytes warns of an optional kernel and advises trusting remote code. None is needed.
    logging.getLogger("bitsandbytes.backends.cpu.ops").setLevel(logging.ERROR)
    if platform.libc_ver()[0] == "glibc":
        # By default each large tensor is mapped and unmapped anew, and much of a step goes on page faults.
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 2**25)
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
    # `accelerate launch` gives a process one thread unless told otherwise, even when it is the only process.
    if "ACCELERATE_MIXED_PRECISION" in os.environ and os.environ.get("OMP_NUM_THREADS") == "1":
        import torch

        cores = psutil.cpu_count(logical=False) or 1
        if sys.platform == "linux":
            cores = min(cores, len(os.sched_getaffinity(0)))
        torch.set_num_threads(max(1, cores // int(os.environ.get("LOCAL_WORLD_SIZE", 1))))


@contextmanager
def left_as_found() -> Iterator[None]:
    """Undo what the training libraries do to a process: its variables, its root logger and its random state."""
    variables, random_state = dict(os.environ), random.getstate()
    root = logging.getLogger()
    level, handlers = root.level, list(root.handlers)
    try:
        yield
    finally:
        for name in os.environ.keys() - variables.keys():
            del os.environ[name]
        os.environ.update(variables)
        random.setstate(random_state)
        root.setLevel(level)
        root.handlers[:] = handlers


@contextmanager
def file_errors_explained(folder: Path | None = None) -> Iterator[None]:
    """`folder` is where the work is written, for the errors that name no file."""
    try:
        yield
    except GuardsmithError:
        raise
    except Exception as error:
        file = getattr(error, "filename", None) or folder or "the output"
        if _NO_ROOM.search(str(error)):
            raise GuardsmithError(
                f"There is no room to write {file}. Free some space and run the command again; finished work is kept."
            ) from error
        if isinstance(error, OSError):
            raise GuardsmithError(f"{error}. Check the path, its permissions and the free space.") from error
        raise


@contextmanager
def as_command() -> Iterator[None]:
    """Run as a program of our own, in which a user's mistake is one message and a non-zero status."""
    tune_process()
    try:
        with file_errors_explained():
            yield
    except GuardsmithError as error:
        stderr.print(printable(f"error: {error}"), style="red")
        sys.exit(1)


def is_first_process() -> bool:
    return os.environ.get("RANK", "0") == "0"
