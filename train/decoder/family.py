"""Training a decoder: LoRA on TRL's SFTTrainer, with the policy computed once a batch."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from safetensors.torch import load_file
from transformers import set_seed
from transformers.integrations.deepspeed import is_deepspeed_zero3_enabled
from trl.trainer.sft_config import SFTConfig
from trl.trainer.sft_trainer import SFTTrainer

from guardsmith.example import Example, Message
from guardsmith.guards.manifest import ADAPTER_FILES, Manifest
from guardsmith.recipe import Recipe, load_policy
from guardsmith.runtime import models
from guardsmith.runtime.decoder.prefix import can_share, enable_sharing
from guardsmith.text.prompt import PromptFormat, Renderer
from guardsmith.train.decoder.estimate import estimate_memory, weightless
from guardsmith.train.decoder.frozen_policy import FrozenPolicy, can_freeze_policy
from guardsmith.train.decoder.fused_lora import fuse_lora
from guardsmith.train.decoder.lora import add_lora
from guardsmith.train.decoder.loss import AnswerObjective
from guardsmith.train.loop import memory
from guardsmith.train.loop.layers import frozen_layers
from guardsmith.train.loop.trainer import GuardTrainer, as_trained, trainer_options


class DecoderTrainer(GuardTrainer, SFTTrainer):
    def _send_telemetry(self) -> None:
        """TRL would report each run to the Hub, and has no switch for one trainer. A test pins this name."""


class DecoderFamily:
    def __init__(self, recipe: Recipe, start: Path | None) -> None:
        self._recipe, self._start = recipe, start
        self._config = models.load_config(recipe.model)
        self._dtype = models.choose_dtype(as_trained(recipe).precision, self._config)
        self.frozen_layers = frozen_layers(recipe, self._config.get_text_config().num_hidden_layers)
        tokenizer = models.load_tokenizer(recipe.model.base, recipe.model.revision)
        limit = models.context_limit(self._config)
        prompt = PromptFormat.build(recipe.prompt, load_policy(recipe.policy), tokenizer, limit)
        prompt = prompt.model_copy(update={"normaliser": recipe.normaliser})
        self.manifest = Manifest(name=recipe.name, model=recipe.model, prompt=prompt, codes=())
        self.renderer = Renderer(prompt, tokenizer)

    def check_memory(self) -> None:
        """Refuse only what is certain: the weights must fit, even under ZeRO-3, as calibration loads them whole."""
        parts = estimate_memory(self._recipe)
        advice = "Set model.load_in_4bit=true, or choose a smaller model.base."
        memory.require(self._recipe.model.base, parts["weights"] + parts["adapter and optimiser"], advice)

    def shares_policy(self) -> bool:
        return self._recipe.train.share_prefix and can_share(self._config)

    def trainer(self, training: Sequence[Example], validation: Sequence[Example]) -> GuardTrainer:
        recipe, renderer = self._recipe, self.renderer
        # The arguments come first: they tell the loader whether ZeRO-3 shards the weights.
        arguments = SFTConfig(
            **trainer_options(recipe, self._dtype, len(training), bool(validation)),
            activation_checkpointing=recipe.train.gradient_checkpointing,
            max_length=None,
            pad_to_multiple_of=None,
            dataset_kwargs={"skip_prepare_dataset": True},
        )
        base = models.load_model(as_trained(recipe))
        share_prefix = recipe.train.share_prefix and enable_sharing(base)
        set_seed(recipe.seed)
        assert recipe.lora is not None
        start = load_file(self._start / ADAPTER_FILES[0]) if self._start else None
        model = add_lora(base, recipe.lora, self.frozen_layers, start)
        initial = {name: weight.detach().clone() for name, weight in model.named_parameters() if ".lora_" in name}
        frozen_policy = None
        if share_prefix and self.frozen_layers and can_freeze_policy(base) and not is_deepspeed_zero3_enabled():
            (any_row,) = renderer.windows(Example("", (Message("user", ""),)))
            frozen_policy = FrozenPolicy(base, any_row, self.frozen_layers)
        trainer = DecoderTrainer(
            AnswerObjective(renderer, recipe.train.verdict_weight, share_prefix, frozen_policy),
            renderer,
            recipe.train,
            training,
            validation,
            model=model,
            args=arguments,
            processing_class=renderer.tokenizer,
        )
        if recipe.model.load_in_4bit and not is_deepspeed_zero3_enabled():
            # TRL casts the adapters of a quantised model to bf16, in which updates of 2e-5 are rounded away.
            for name, weight in initial.items():
                model.get_parameter(name).data = weight
        if models.device().type == "cpu" and not trainer.is_deepspeed_enabled:
            fuse_lora(model)
        return trainer

    def export(self, checkpoint: Path, folder: Path, seen: Sequence[Example]) -> int:
        for name in ADAPTER_FILES:
            shutil.copyfile(checkpoint / name, folder / name)
        self.renderer.tokenizer.save_pretrained(folder)
        return weightless(self._recipe).num_parameters()

    def describe(self, example: Example) -> list[str]:
        renderer, decode = self.renderer, self.renderer.tokenizer.decode
        shown = renderer.row(example, renderer.windows(example)[0])
        flagged = renderer.answer("unsafe", list(renderer.codes)[:1])
        parts = {name: size / memory.GIB for name, size in estimate_memory(self._recipe).items()}
        breakdown = ", ".join(f"{name} {size:.1f}" for name, size in parts.items())
        return [
            "One training row. The loss covers only what is between >>> and <<<.\n",
            f"{decode(shown.prompt)}>>>{decode(shown.answer)}<<<\n",
            f"An unsafe row ends in: >>>{decode(flagged)}<<<\n",
            f"Shared tokens:    {len(renderer.prefix):,}",
            f"Estimated memory: {sum(parts.values()):.1f} GiB a process ({breakdown}); "
            f"{memory.free_memory() / memory.GIB:.1f} GiB free",
        ]
