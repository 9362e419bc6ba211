"""A tiny base model in a Hub cache of its own, so that a stored run names it by id and holds no machine's path."""

import os
import shutil

import numpy as np
from safetensors.numpy import save_file

BASE, REVISION = "tiny/llama", "0" * 40


def cache_base(cache, files, shapes):
    """`files` holds the configuration and the tokenizer. The weights come from NumPy's frozen legacy generator."""
    repository = cache / "models--tiny--llama"
    snapshot = shutil.copytree(files, repository / "snapshots" / REVISION)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(REVISION)
    random = np.random.RandomState(0)
    weights = {}
    for name, shape in sorted(shapes.items()):
        values = np.ones(shape) if "norm" in name else random.normal(0, 0.1, shape)
        weights[name] = values.astype(np.float32)
    save_file(weights, snapshot / "model.safetensors", {"format": "pt"})


def offline(cache):
    return os.environ | {"HF_HUB_CACHE": str(cache), "HF_HUB_OFFLINE": "1", "CUDA_VISIBLE_DEVICES": ""}
