"""What a decoder's run will take, worked out before any weights load."""

from typing import cast

import torch
from transformers import AutoModelForCausalLM, PreTrainedModel

from guardsmith.recipe import Recipe
from guardsmith.runtime import hub, models
from guardsmith.train.decoder.lora import lora_targets
from guardsmith.train.loop.layers import frozen_layers
from guardsmith.train.loop.trainer import as_trained

ANSWER_TOKENS, SHORT_ROW = 4, 32  # logits are computed only at the answers, so short rows make the most


def weightless(recipe: Recipe) -> PreTrainedModel:
    with torch.device("meta"), hub.loading(recipe.model.base):
        model = AutoModelForCausalLM.from_config(models.load_config(recipe.model), trust_remote_code=False)
    return cast(PreTrainedModel, model)


def estimate_memory(recipe: Recipe) -> dict[str, float]:
    """Bytes for one process, from the model's shapes. It is arithmetic, not a measurement."""
    config = models.load_config(recipe.model)
    width = models.choose_dtype(as_trained(recipe).precision, config).itemsize
    skeleton = weightless(recipe)
    projections = [skeleton.get_parameter(f"{name}.weight").shape for name in lora_targets(skeleton)]
    in_layers = sum(shape.numel() for shape in projections)
    layer_width = 0.53 if recipe.model.load_in_4bit else width  # four bits, and their scales
    weights = (skeleton.num_parameters() - in_layers) * width + in_layers * layer_width
    features = sum(sum(shape) for shape in projections)  # that enter and leave them, for one token
    assert recipe.lora is not None
    text = config.get_text_config()
    learning = text.num_hidden_layers - frozen_layers(recipe, text.num_hidden_layers)
    adapter = recipe.lora.rank * features * learning / text.num_hidden_layers
    # A layer keeps about two copies of what enters and leaves its projections, some of them in fp32.
    layer = features / text.num_hidden_layers * (width + 2) * 0.75
    kept = learning * (text.hidden_size * width if recipe.train.gradient_checkpointing else layer)
    answer_tokens = ANSWER_TOKENS * min(recipe.train.rows_per_step, recipe.train.micro_batch_tokens / SHORT_ROW)
    return {
        "weights": weights,
        "adapter and optimiser": adapter * (10 if recipe.train.optimizer == "adamw_8bit" else 16),
        "activations": recipe.train.micro_batch_tokens * (kept + 2 * layer),
        # The model's own copy, and in fp32 a second, its log-softmax and its gradient.
        "logits": answer_tokens * text.vocab_size * (width + 3 * 4),
    }
