"""Training an encoder on the Hugging Face trainer, whole or with LoRA."""

import json
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, LoraModel
from safetensors.torch import load_file
from torch import nn
from transformers import AutoModelForSequenceClassification, TrainingArguments, set_seed

from guardsmith.errors import GuardsmithError
from guardsmith.example import Example
from guardsmith.guards.manifest import Manifest
from guardsmith.policy import Policy, PolicyChange
from guardsmith.recipe import Recipe, load_policy
from guardsmith.recipe.model import ModelSettings
from guardsmith.runtime import models
from guardsmith.runtime.encoder.model import EncoderModel
from guardsmith.text.pairs import FRAME_TOKENS, PairFormat, PairRenderer
from guardsmith.text.prompt import MIN_CONTENT
from guardsmith.train.encoder import trim
from guardsmith.train.encoder.loss import HeadsObjective
from guardsmith.train.loop import memory
from guardsmith.train.loop.layers import frozen_layers, layer_of
from guardsmith.train.loop.trainer import GuardTrainer, as_trained, trainer_options


class EncoderFamily:
    def __init__(self, recipe: Recipe, start: Path | None) -> None:
        self._recipe = recipe
        self._weights = ModelSettings(base=str(start)) if start else recipe.model
        self._config = models.load_config(self._weights)
        self._dtype = models.choose_dtype(as_trained(recipe).precision, self._config)
        self._tokenizer = models.load_tokenizer(self._weights.base, self._weights.revision)
        self._tokenizer_json = models.tokenizer_json(self._weights)
        self._trims_vocabulary = len(self._tokenizer) > (recipe.train.max_vocabulary or math.inf)
        if self._trims_vocabulary:
            trim.require_trimmable(self._tokenizer_json, recipe.model.base)
        self._layers = min(self._config.num_hidden_layers, recipe.train.max_layers or self._config.num_hidden_layers)
        self.frozen_layers = frozen_layers(recipe, self._layers)
        limit = min(recipe.prompt.max_length, models.context_limit(self._config) - 2)  # RoBERTa reserves two
        if limit < MIN_CONTENT + FRAME_TOKENS:
            raise GuardsmithError(f"Raise prompt.max_length to {MIN_CONTENT + FRAME_TOKENS} or more.")
        spec = PairFormat(
            family="encoder",
            policy=load_policy(recipe.policy),
            max_length=limit,
            max_content=recipe.prompt.max_content,
            by_sentence=recipe.prompt.by_sentence is not False,
            mark_tools=recipe.prompt.mark_tools,
            normaliser=recipe.normaliser,
        )
        self.manifest = Manifest(name=recipe.name, model=recipe.model, merged=True, prompt=spec, codes=())
        self.renderer = PairRenderer(spec, self._tokenizer_json)
        self._codes = list(spec.policy.codes)
        self._policy_at_start = Manifest.read(start).prompt.policy if start else spec.policy

    def check_memory(self) -> None:
        memory.require(self._recipe.model.base, self._fixed_bytes(), "Choose a smaller model.base, or set lora.rank.")

    def shares_policy(self) -> bool:
        return False

    def trainer(self, training: Sequence[Example], validation: Sequence[Example]) -> GuardTrainer:
        settings = self._recipe.train
        model, _ = self._model()  # before the arguments, which would have ZeRO-3 shard it as it loads
        if settings.gradient_checkpointing:
            model.unpadded = False
            model.stock.gradient_checkpointing_enable({"use_reentrant": False})
        arguments = TrainingArguments(**trainer_options(self._recipe, self._dtype, len(training), bool(validation)))
        optimiser, options = GuardTrainer.get_optimizer_cls_and_kwargs(arguments)
        options["params"] = _weight_groups(model, settings.head_learning_rate or settings.learning_rate)
        return GuardTrainer(
            HeadsObjective(model.batches, self._codes, settings.verdict_weight),
            self.renderer,
            settings,
            training,
            validation,
            model=model,
            args=arguments,
            optimizer_cls_and_kwargs=(optimiser, options),
        )

    def export(self, checkpoint: Path, folder: Path, seen: Sequence[Example]) -> int:
        """Always whole weights: they are small, and the guard then needs no base."""
        model, lora = self._model()
        model.load_state_dict(load_file(checkpoint / "model.safetensors"))
        if lora:
            lora.merge_and_unload()
        tokenizer_json = self._tokenizer_json
        if self._trims_vocabulary:
            used = {token for example in seen for window in self.renderer.windows(example) for token in window}
            kept = trim.tokens_to_keep(tokenizer_json, used, self._recipe.train.max_vocabulary or 0)
            trim.keep_embeddings(model.stock, kept)
            tokenizer_json = trim.trimmed_tokenizer(tokenizer_json, kept)
        model.save(folder)
        self._save_tokenizer(tokenizer_json, folder)
        return int(model.stock.num_parameters())

    def _save_tokenizer(self, tokenizer_json: str, folder: Path) -> None:
        """Other tools take the segments from it, and XLM-R's tokenizer gives none even where the model reads them."""
        tokenizer = json.loads(tokenizer_json)
        template = tokenizer["post_processor"].get("pair", [])
        if template and getattr(self._config, "type_vocab_size", 0) > 1:
            pieces = [fields for piece in template for fields in piece.values()]
            first_separator = [piece["id"] for piece in pieces].index("A") + 1
            for piece in pieces[first_separator + 1 :]:
                piece["type_id"] = 1
            self._tokenizer.init_kwargs["model_input_names"] = ["input_ids", "token_type_ids", "attention_mask"]
            self._tokenizer.model_input_names = self._tokenizer.init_kwargs["model_input_names"]
        self._tokenizer.save_pretrained(folder)
        (folder / "tokenizer.json").write_text(json.dumps(tokenizer, ensure_ascii=False), "utf-8")

    def describe(self, example: Example) -> list[str]:
        return [
            f"One training row. The encoder gives a verdict, and a score for each of {len(self._codes)} codes.\n",
            f"{self._tokenizer.decode(self.renderer.windows(example)[0])}\n",
            f"Estimated memory: {self._fixed_bytes() / memory.GIB:.1f} GiB a process for the weights and the optimiser",
        ]

    def _fixed_bytes(self) -> int:
        with torch.device("meta"):
            model = AutoModelForSequenceClassification.from_config(self._config, trust_remote_code=False)
        return int(model.num_parameters()) * (4 if self._recipe.lora else 16)  # tuning adds a gradient and two moments

    def _model(self) -> tuple[EncoderModel, Any]:
        """The model with only what trains left unfrozen, and its adapter if it has one."""
        recipe, settings = self._recipe, self._recipe.train
        model = EncoderModel(self._weights, len(self._policy_at_start.codes), recipe.seed).train()
        model.code_head = _under_policy(model.code_head, self._policy_at_start, self.manifest.prompt.policy)
        trim.keep_layers(model.stock, self._layers)
        body = model.stock.base_model
        lora = None
        if recipe.lora:
            set_seed(recipe.seed)
            linears = [name for name, module in body.named_modules() if isinstance(module, nn.Linear)]
            targets = [name for name in linears if layer_of(name) >= self.frozen_layers]
            config = LoraConfig(
                r=recipe.lora.rank,
                lora_alpha=recipe.lora.alpha,
                lora_dropout=recipe.lora.dropout,
                target_modules="|".join(map(re.escape, targets)),
            )
            lora = LoraModel(body, config, "default")  # in place, and it freezes the rest of the body
        for name, weight in body.named_parameters():
            if 0 <= layer_of(name) < self.frozen_layers:
                weight.requires_grad_(False)
            if name.startswith("embeddings.") and (settings.freeze_embeddings or self.frozen_layers):
                weight.requires_grad_(False)
        for name, module in model.named_modules():
            if settings.dropout is not None and isinstance(module, nn.Dropout) and "lora_dropout" not in name:
                module.p = settings.dropout
        return model, lora


@torch.no_grad()
def _under_policy(head: nn.Linear, old: Policy, new: Policy) -> nn.Linear:
    """Each rule that goes on keeps its output, in its new place. A new rule's starts as rarely on as the others."""
    places = {code: place for place, code in enumerate(old.codes)}
    kept = {after: places[before] for before, after in PolicyChange.between(old, new).codes.items()}
    blank = torch.zeros(head.in_features)
    weights = [head.weight[kept[code]] if code in kept else blank for code in new.codes]
    biases = [head.bias[kept[code]] if code in kept else head.bias.mean() for code in new.codes]
    head.weight, head.bias = nn.Parameter(torch.stack(weights)), nn.Parameter(torch.stack(biases))
    head.out_features = len(weights)
    return head


def _weight_groups(model: EncoderModel, head_rate: float) -> list[dict[str, Any]]:
    """The heads start untrained. At a higher rate they settle before the layers bend to suit their noise."""
    body: list[nn.Parameter] = []
    heads: list[nn.Parameter] = []
    for name, weight in model.named_parameters():
        if not weight.requires_grad:
            continue
        if layer_of(name) >= 0 or ".embeddings." in name:
            body.append(weight)
        else:
            heads.append(weight)
    return [{"params": body, "weight_decay": 0.0}, {"params": heads, "weight_decay": 0.0, "lr": head_rate}]
