"""One timed training of a decoder, by guardsmith or by stock TRL, on the same rows, model, template and updates."""

import contextlib
import resource
import sys
import time
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import psutil
import torch
from datasets import Dataset
from transformers import TrainerCallback, set_seed
from trl import SFTConfig, SFTTrainer

from guardsmith.example import Example
from guardsmith.recipe import Recipe
from guardsmith.runtime import models
from guardsmith.text.prompt import Renderer, Row
from guardsmith.train.decoder.lora import add_lora
from guardsmith.train.family import open_family
from guardsmith.train.loop.trainer import as_trained, trainer_options


@dataclass(frozen=True)
class Stock:
    """A setting of `SFTTrainer`. It always has length grouping, completion-only loss and no padding to a multiple."""

    micro_batch: int
    padding_free: bool = False  # the micro-batch is packed into one sequence
    attention: str = "sdpa"


class Measured(NamedTuple):
    rows_per_second: float
    loaded_mib: float
    peak_mib: float  # on a CPU, of the whole process so far
    first_loss: float
    first_grad_norm: float


class Meter(TrainerCallback):
    def on_train_begin(self, *_: Any, **__: Any) -> None:
        on_gpu = torch.cuda.is_available()
        self.loaded = torch.cuda.memory_allocated() if on_gpu else psutil.Process().memory_info().rss
        if on_gpu:
            torch.cuda.reset_peak_memory_stats()
        self.started = time.perf_counter()

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        control.should_save = False
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        self.seconds, self.peak = time.perf_counter() - self.started, peak_bytes()


def peak_bytes() -> int:
    if torch.cuda.is_available():
        return torch.cuda.max_memory_allocated()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def measure(recipe: Recipe, examples: list[Example], stock: Stock | None) -> Measured:
    """With no `stock`, our trainer. Fewer rows than an update has are one update."""
    update = {"batch_size": min(len(examples), recipe.train.rows_per_step), "gradient_accumulation": 1}
    recipe = recipe.model_copy(update={"train": recipe.train.model_copy(update=update)})
    family, meter = open_family(recipe), Meter()
    with contextlib.redirect_stdout(sys.stderr):
        if stock:
            trainer = stock_trainer(recipe, family.frozen_layers, first_windows(family.renderer, examples), stock)
        else:
            trainer = family.trainer(examples, [])
        for weight in trainer.model.parameters():  # page the weights in
            weight.detach().sum()
        trainer.add_callback(meter)
        trainer.train()
    first = trainer.state.log_history[0]
    trainer.accelerator.free_memory()
    del trainer
    models.release_memory()
    speed = len(examples) / meter.seconds
    return Measured(speed, meter.loaded / 2**20, meter.peak / 2**20, float(first["loss"]), float(first["grad_norm"]))


def first_windows(renderer: Renderer, examples: list[Example]) -> list[Row]:
    """Stock TRL cannot choose a long row's worst window, so it is spared the passes that find it."""
    return [renderer.row(example, renderer.windows(example)[0]) for example in examples]


def stock_trainer(recipe: Recipe, frozen: int, rows: list[Row], stock: Stock) -> SFTTrainer:
    """With the recipe's adapters and precision."""
    dtype = models.choose_dtype(as_trained(recipe).precision, models.load_config(recipe.model))
    ours = trainer_options(recipe, dtype, len(rows), False)
    same = ("output_dir", "use_cpu", "bf16", "optim", "learning_rate", "disable_tqdm", "logging_steps")
    arguments = SFTConfig(
        **{name: ours[name] for name in same},
        activation_checkpointing=recipe.train.gradient_checkpointing,
        num_train_epochs=1,
        per_device_train_batch_size=stock.micro_batch,
        gradient_accumulation_steps=max(1, recipe.train.rows_per_step // stock.micro_batch),
        padding_free=stock.padding_free,
        train_sampling_strategy="group_by_length",
        completion_only_loss=True,
        pad_to_multiple_of=None,
        max_length=None,
        save_strategy="no",
        report_to="none",
    )
    masks = [[0] * len(row.prompt) + [1] * len(row.answer) for row in rows]
    dataset = Dataset.from_dict({"input_ids": [row.prompt + row.answer for row in rows], "completion_mask": masks})
    set_seed(recipe.seed)
    base = models.load_model(as_trained(recipe))
    base.set_attn_implementation(stock.attention)
    model = add_lora(base, recipe.lora, frozen)
    tokenizer = models.load_tokenizer(recipe.model.base)
    return SFTTrainer(model, arguments, train_dataset=dataset, processing_class=tokenizer)


def search_stock(recipe: Recipe, examples: list[Example]) -> dict[Stock, float]:
    """The rows a second of each valid setting. Micro-batches double until one is slower or does not fit.

    The best of them is tried with plain attention too, which in bf16 can beat the fused kernel.
    """
    measure(recipe, examples[:1], Stock(1))  # to warm up
    reference = measure(recipe, examples, Stock(1))
    speeds = {Stock(1): reference.rows_per_second}
    for padding_free in (False, True):
        size = 2
        while size <= len(examples):
            setting = Stock(size, padding_free)
            try:
                measured = measure(recipe, examples, setting)
            except (torch.OutOfMemoryError, ValueError):  # TRL refuses packing for some models
                break
            if abs(measured.first_loss / reference.first_loss - 1) > 0.02:  # the packed rows saw each other
                break
            speeds[setting] = measured.rows_per_second
            if speeds[setting] < max(speeds.values()):
                break
            size *= 2
    eager = replace(max(speeds, key=speeds.get), attention="eager")
    return speeds | {eager: measure(recipe, examples, eager).rows_per_second}
