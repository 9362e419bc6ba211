"""Training speed and memory against stock TRL, on the same rows, model, template and updates.

    python benchmarks/train.py --json --data-root DIR
    python benchmarks/train.py --data-root DIR --recipe gguard --gemma-shape 12b --rows 512 --stock-batch 8  # on a GPU

Stock SFTTrainer gets its best settings: length grouping, completion-only loss, no padding to a multiple, the same
allocator tuning, and its fastest micro-batch on a CPU. Each measurement has a process of its own.
"""

import contextlib
import multiprocessing
import resource
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import psutil
import torch
import workloads
from datasets import Dataset
from transformers import AutoModelForCausalLM, Gemma3Config, TrainerCallback
from trl import SFTConfig, SFTTrainer

from guardsmith.example import Example
from guardsmith.recipe import Recipe, load_recipe
from guardsmith.runtime import models
from guardsmith.support.process import tune_process
from guardsmith.text.prompt import Row
from guardsmith.train.decoder.lora import add_lora
from guardsmith.train.family import open_family
from guardsmith.train.trainer import trainer_options

MEMORY_ROWS = 8
GEMMA_SHAPES = {
    "12b": {"hidden_size": 3840, "intermediate_size": 15360, "num_hidden_layers": 48, "num_attention_heads": 16},
    "tiny": {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 8},
}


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
            self.peak = torch.cuda.max_memory_allocated()
        else:
            self.peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        self.seconds = time.perf_counter() - self.started


def stock_trainer(recipe: Recipe, rows: list[Row], micro_batch: int) -> SFTTrainer:
    ours = trainer_options(recipe, models.choose_dtype("auto", models.load_config(recipe.model)), len(rows), False)
    same = ("output_dir", "use_cpu", "bf16", "optim", "learning_rate", "disable_tqdm")
    arguments = SFTConfig(
        **{name: ours[name] for name in same},
        activation_checkpointing=recipe.train.gradient_checkpointing,
        num_train_epochs=1,
        per_device_train_batch_size=micro_batch,
        gradient_accumulation_steps=max(1, recipe.train.rows_per_step // micro_batch),
        train_sampling_strategy="group_by_length",
        completion_only_loss=True,
        pad_to_multiple_of=None,
        max_length=None,
        save_strategy="no",
        report_to="none",
    )
    masks = [[0] * len(row.prompt) + [1] * len(row.answer) for row in rows]
    dataset = Dataset.from_dict({"input_ids": [row.prompt + row.answer for row in rows], "completion_mask": masks})
    model = add_lora(models.load_model(recipe.model), recipe.lora)
    return SFTTrainer(
        model, arguments, train_dataset=dataset, processing_class=models.load_tokenizer(recipe.model.base)
    )


def measure(recipe: Recipe, rows: list[Example], micro_batch: int | None, warm_up: int) -> dict[str, float]:
    """Stock TRL with this micro-batch, or with None ours. Warming up on the longest rows pays for the page faults."""
    tune_process()
    family = open_family(recipe)
    longest = sorted(rows, key=lambda row: -len(family.renderer.shortened(row)))[:warm_up]
    memory = None
    for batch in filter(None, (longest, rows)):
        with contextlib.redirect_stdout(sys.stderr):
            if micro_batch:
                trainer = stock_trainer(recipe, [family.renderer.row(row) for row in batch], micro_batch)
            else:
                trainer = family.trainer(batch, [])
            sum(float(weight.float().sum()) for weight in trainer.model.state_dict().values())  # page the weights in
            trainer.add_callback(meter := Meter())
            trainer.train()
        memory = memory or (meter.peak - meter.loaded) / 2**20
        del trainer
        models.release_memory()
    return {"rows_per_second": len(rows) / meter.seconds, "peak_mib": memory or 0}


def apart(*arguments: Any) -> dict[str, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, *arguments).result()


def compare(recipe: Recipe, examples: list[Any], stock_batch: int) -> dict[str, Any]:
    renderer = open_family(recipe).renderer
    rows, update = [renderer.row(example) for example in examples], recipe.train.rows_per_step
    stock, ours = apart(recipe, examples, stock_batch, stock_batch), apart(recipe, examples, None, update)
    return {
        "speedup": ours["rows_per_second"] / stock["rows_per_second"],
        "rows_per_second": ours["rows_per_second"],
        "stock_rows_per_second": stock["rows_per_second"],
        "rows": len(rows),
        "policy_tokens": len(renderer.prefix),
        "mean_row_tokens": statistics.mean(len(r.prompt) + len(r.answer) - len(renderer.prefix) for r in rows),
    }


def compare_memory(recipe: Recipe, examples: list[Any]) -> dict[str, float]:
    """Both take the longest rows as one batch. It is small, as stock TRL needs 20 GB for 32 of them."""
    renderer = open_family(recipe).renderer
    rows = sorted(examples, key=lambda row: -len(renderer.shortened(row)))[:MEMORY_ROWS]
    one_batch = recipe.train.model_copy(update={"batch_size": len(rows), "gradient_accumulation": 1})
    recipe = recipe.model_copy(update={"train": one_batch})
    theirs, ours = (apart(recipe, rows, micro_batch, 0)["peak_mib"] for micro_batch in (len(rows), None))
    return {"memory_ratio": ours / theirs, "peak_mib": ours, "stock_peak_mib": theirs}


def random_gemma(shape: str, tokenizer: str, folder: str) -> None:
    text = GEMMA_SHAPES[shape] | {"num_key_value_heads": 8, "head_dim": 256, "sliding_window": 1024}
    vision = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    with models.device():
        model = AutoModelForCausalLM.from_config(
            Gemma3Config(text_config=text, vision_config=vision), dtype=torch.bfloat16
        )
    model.save_pretrained(folder)
    models.load_tokenizer(tokenizer).save_pretrained(folder)


def main() -> None:
    parser = workloads.parser(__doc__)
    parser.add_argument("--recipe", default="gguard-mini")
    parser.add_argument("--rows", type=int, default=64, help="short rows; rounded up to whole updates")
    parser.add_argument("--stock-batch", type=int, default=2, help="stock TRL's micro-batch; raise it on a GPU")
    parser.add_argument("--only-short", action="store_true", help="skip the training mix and the long rows")
    parser.add_argument(
        "--gemma-shape", choices=GEMMA_SHAPES, help="train a randomly initialised Gemma 3 of this shape"
    )
    parser.add_argument("--tokenizer", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="for --gemma-shape")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        settings = [f"recipe={options.recipe}", f"output_dir={folder}/run"]
        if options.gemma_shape:
            with contextlib.redirect_stdout(sys.stderr):  # saving imports DeepSpeed, which logs there
                random_gemma(options.gemma_shape, options.tokenizer, f"{folder}/base")
            models.release_memory()
            settings.append(f"model.base={folder}/base")
        recipe, root = load_recipe(settings), options.data_root
        update = recipe.train.rows_per_step
        short = workloads.short_rows(root, -(-options.rows // update) * update)
        result = compare(recipe, short, options.stock_batch) | compare_memory(recipe, short)
        if not options.only_short:
            result["training_mix"] = compare(recipe, workloads.mixed_rows(root, update), options.stock_batch)
            long = ["prompt.max_content=null", "train.batch_size=4", "train.gradient_accumulation=1"]
            result["long_rows"] = compare(load_recipe([*settings, *long]), workloads.long_rows(root, 4), 1)
    workloads.report(result | {"device": models.device().type}, options.json)


if __name__ == "__main__":
    main()
