"""What a decoder's run will take, worked out before any weights load."""

from typing import cast

import psutil
import torch
from transformers import AutoModelForCausalLM, PreTrainedModel

from guardsmith.errors import GuardsmithError
from guardsmith.recipe import Recipe
from guardsmith.runtime import hub, models
from guardsmith.train.decoder.lora import lora_targets

GIB = 2**30


def weightless(recipe: Recipe) -> PreTrainedModel:
    with torch.device("meta"), hub.loading(recipe.model.base):
        return cast(PreTrainedModel, AutoModelForCausalLM.from_config(models.load_config(recipe.model)))


def estimate_memory(recipe: Recipe) -> dict[str, float]:
    """Bytes for one process, from the model's shapes. It is arithmetic, not a measurement."""
    config = models.load_config(recipe.model)
    width = models.choose_dtype(recipe.model.precision, config).itemsize
    skeleton = weightless(recipe)
    projections = [skeleton.get_parameter(f"{name}.weight").shape for name in lora_targets(skeleton)]
    in_layers = sum(shape.numel() for shape in projections)
    layer_width = 0.53 if recipe.model.load_in_4bit else width  # four bits, and their scales
    weights = (skeleton.num_parameters() - in_layers) * width + in_layers * layer_width
    adapter = recipe.lora.rank * sum(sum(shape) for shape in projections)
    text = config.get_text_config()
    # A layer keeps about two copies of what enters and leaves its projections, some of them in fp32.
    layer = sum(sum(shape) for shape in projections) / text.num_hidden_layers * (width + 2) * 0.75
    kept = text.num_hidden_layers * (text.hidden_size * width if recipe.train.gradient_checkpointing else layer)
    return {
        "weights": weights,
        "adapter and optimiser": adapter * (10 if recipe.train.optimizer == "adamw_8bit" else 16),
        "activations": recipe.train.micro_batch_tokens * (kept + 2 * layer),
    }


def free_memory() -> float:
    device = models.device()
    return float(torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else psutil.virtual_memory().available)


def check_memory(recipe: Recipe) -> None:
    """Refuse only what is certain: the weights must fit, even under ZeRO-3, as calibration loads them whole."""
    parts = estimate_memory(recipe)
    fixed, free = parts["weights"] + parts["adapter and optimiser"], free_memory()
    if fixed > free:
        raise GuardsmithError(
            f"{recipe.model.base} needs {fixed / GIB:.1f} GiB before it sees a row, and the {models.device().type} has "
            f"{free / GIB:.1f} GiB free. Set model.load_in_4bit=true, or choose a smaller model.base."
        )
