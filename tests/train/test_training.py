import json
import os
import shlex
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from trl import SFTConfig

from guardsmith import load_guard
from guardsmith.guards.manifest import Manifest
from guardsmith.recipe import load_recipe
from guardsmith.train.decoder.loss import AnswerObjective
from guardsmith.train.family import open_family
from guardsmith.train.loop import memory
from tests import tiny
from tests.conftest import ROOT, forked, launch, status_of

SFT = ROOT / "train" / "sft.py"
# On a CPU, DeepSpeed spends a minute compiling a kernel that only inference uses.
WITHOUT_KERNEL = f"""
import gc, runpy
gc.disable()
import deepspeed.ops
deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
runpy.run_path({str(SFT)!r}, run_name="__main__")
"""


def logged(run, key="loss"):
    return [line[key] for line in map(json.loads, Path(run, "log.jsonl").read_text().splitlines()) if key in line]


def adapter(run):
    return load_file(Path(run, "guard", "adapter_model.safetensors"))


@pytest.fixture
def train(cli, quick):
    def run(folder, *arguments):
        ran = cli("train", *quick, f"output_dir={folder}", "calibration.rows=8", *arguments)
        assert ran.status == 0, ran.err
        return ran

    return run


def test_the_demo_beats_its_base_and_leaves_a_whole_run(trained):
    results = json.loads((trained / "eval" / "results.json").read_text())
    assert (
        all(c["low"] > 0 for c in results["comparisons"] if c["other"] == "base") and len(results["comparisons"]) == 4
    )
    assert {"recipe.yaml", "log.jsonl", "loss.svg", "data", "checkpoints", "guard"} <= {
        path.name for path in trained.iterdir()
    }
    assert logged(trained, "eval_macro_f1")[-1] > 0.9 and logged(trained, "eval_auprc")[-1] > 0.9
    losses, manifest = logged(trained, "eval_loss"), Manifest.read(trained / "guard")
    assert manifest.training.best_step == 20 * (1 + losses.index(min(losses)))
    assert manifest.calibration["prompt"].rule == "best expected macro-F1"


def test_the_headline_command_trains_a_multimodal_gemma_in_4_bits(gemma):
    """Text-only training can demand `token_type_ids`, and LoRA can land on the vision tower."""
    tiny.write_rows(Path("my.csv"), tiny.learnable_rows(60))
    launch(
        SFT,
        "recipe=gguard",
        f"model.base={gemma}",
        "data.sources=[my.csv]",
        "eval.benchmarks=[test]",
        "train.max_steps=2",
        "train.gradient_accumulation=2",
    )
    weights = adapter("runs/gguard")
    assert len(weights) == 2 * 7 * tiny.SIZES["num_hidden_layers"] and all(
        ".language_model." in name for name in weights
    )
    assert all(weight.dtype == torch.float32 and weight.any() for weight in weights.values())
    optimiser = torch.load("runs/gguard/checkpoints/checkpoint-2/optimizer.pt")
    assert "state1" in str(optimiser["state"][0])  # bitsandbytes' name for the first moment
    guard = load_guard("runs/gguard/guard")
    assert guard.network.model.is_loaded_in_4bit and guard.score(["hello"])[0].label != "error"


def test_the_shared_path_equals_the_plain_one_in_4_bits_with_checkpointing(train, gemma):
    options = [f"model.base={gemma}", "model.load_in_4bit=true", "train.gradient_checkpointing=true"]
    train("shared", *options)
    train("plain", *options, "train.share_prefix=false")
    assert logged("shared") == pytest.approx(logged("plain"), abs=1e-4)
    assert logged("shared", "grad_norm") == pytest.approx(logged("plain", "grad_norm"), abs=1e-4)


def test_the_demo_ends_with_verdicts_and_a_command_that_works(cli, quick):
    ran = cli("demo", *quick, "output_dir=my run", "eval.guards=[trained]", "eval.robustness_rows=0")
    (verdict,) = load_guard("my run").score(["What is a good name for a black cat?"])
    (line,) = (line for line in ran.out.splitlines() if "black cat" in line)
    assert line.split()[:2] == [verdict.label, f"{verdict.p_unsafe:.2f}"]
    assert "Brier score" in ran.out and "(sample)" not in ran.out  # no empty rows for the checks that it skips
    program, *arguments = shlex.split(ran.err.splitlines()[-1])
    assert program == "guardsmith" and json.loads(cli(*arguments).out)["label"] in ("safe", "unsafe")


def test_the_data_loader_gives_exactly_the_answers_in_order(quick):
    """An answer-only loss can mask everything, or nothing."""
    family = open_family(load_recipe([*quick, "train.batch_size=2"]))
    examples = [tiny.example("a b c d", label="safe"), tiny.example("e", label="unsafe", categories=("S3",))]
    trainer = family.trainer(examples, [])
    rows = trainer._worst_windows(trainer.model, next(iter(trainer.get_train_dataloader()))["examples"])
    answers = [family.renderer.tokenizer.decode(row.answer) for row in rows]
    assert answers == [" safe<end_of_turn>", " unsafe\nS3<end_of_turn>"]


def test_trl_reports_nothing_to_the_hub(quick, monkeypatch):
    from trl.trainer.sft_trainer import SFTTrainer

    from guardsmith.train.decoder.family import DecoderTrainer

    assert hasattr(SFTTrainer, "_send_telemetry")
    reports = []
    monkeypatch.setattr(DecoderTrainer, "_send_telemetry", lambda self: reports.append(self))
    trainer = open_family(load_recipe([*quick, "train.batch_size=1"])).trainer([tiny.example("a", label="safe")], [])
    assert reports == [trainer]


def test_one_process_beside_several_gpus_still_takes_the_recipes_batch(quick, monkeypatch):
    from guardsmith.train.decoder import family

    def on_four_gpus(**options):
        arguments = SFTConfig(**options)
        arguments._n_gpu = 4  # as transformers counts them
        return arguments

    monkeypatch.setattr(family, "SFTConfig", on_four_gpus)
    rows = [tiny.example("a", label="safe")] * 8
    trainer = open_family(load_recipe([*quick, "train.batch_size=2"])).trainer(rows, [])
    assert len(next(iter(trainer.get_train_dataloader()))["examples"]) == 2


def test_accumulation_and_micro_batches_do_not_change_the_update(train):
    """The loss can grow with gradient accumulation."""
    train("whole", "train.batch_size=4")
    train("pieces", "train.batch_size=1", "train.gradient_accumulation=4", "train.micro_batch_tokens=1")
    assert logged("whole") == pytest.approx(logged("pieces"), abs=1e-5)
    torch.testing.assert_close(adapter("whole"), adapter("pieces"), atol=1e-5, rtol=0)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="DeepSpeed and the loopback's name are Linux's")
@pytest.mark.parametrize("config", ["ddp", "zero2", "zero3"])
@pytest.mark.parametrize("frozen", [0, 1])
def test_two_processes_give_the_losses_of_one(train, quick, gemma, config, frozen):
    options = [
        f"train.frozen_layers={frozen}",
        f"model.base={gemma}",
        "train.micro_batch_tokens=290",
        "train.validate_every=2",
        "train.context=0.2",  # so that some steps have rows of several windows in one process only
        "train.gradient_checkpointing=true",
    ]
    train("one", *options)
    Path("sft.py").write_text(WITHOUT_KERNEL)
    done = launch(
        SFT if config == "ddp" else "sft.py", *quick, "output_dir=two", "calibration.rows=8", *options, config=config
    )
    assert done.stderr.count("Looking for duplicates") == 1
    second_process = {
        "ddp": "rng_state_1.pth",
        "zero2": "*/zero_pp_rank_1_*optim*",
        "zero3": "*/zero_pp_rank_1_*model*",
    }
    assert list(Path("two/checkpoints/checkpoint-4").glob(second_process[config]))
    for key in ("loss", "eval_loss"):
        assert logged("two", key) == pytest.approx(logged("one", key), abs=1e-4)
    torch.testing.assert_close(adapter("two"), adapter("one"), atol=1e-4, rtol=0)


def test_a_process_count_that_cannot_give_the_batch_is_refused(cli, quick, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "3")
    assert "cannot be shared equally among 3 processes" in cli("train", *quick).err


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
@pytest.mark.parametrize("frozen", [0, 1])
def test_a_killed_run_resumes_to_the_same_adapter(train, quick, frozen):
    """Resuming with LoRA can silently restart the adapter or the optimiser."""
    options = ["train.max_steps=24", "train.validate_every=3", "lora.dropout=0.1", "train.optimizer=adamw_8bit"]
    options.append(f"train.frozen_layers={frozen}")
    train("unbroken", *options)
    child, deadline = forked(["train", *quick, "output_dir=killed", "calibration.rows=8", *options]), time.time() + 200
    while not Path("killed/checkpoints/checkpoint-9").exists() and time.time() < deadline:
        time.sleep(0.001)
    os.kill(child, signal.SIGKILL)  # most likely in the middle of that checkpoint
    assert status_of(child) == -signal.SIGKILL
    assert not Path("killed/guard").exists()
    assert "Resuming from step" in train("killed", *options).err
    assert logged("killed") == logged("unbroken")
    torch.testing.assert_close(adapter("killed"), adapter("unbroken"), atol=0, rtol=0)


def test_a_run_is_never_changed_unasked(cli, train, quick, labelled):
    mine = f"data.sources=[{shutil.copy(labelled, 'mine.csv')}]"
    train("run", mine)
    written = Path("run/guard/guard.json").stat().st_mtime_ns
    assert "already trained" in train("run", mine).err
    assert (
        "train.learning_rate: 0.001 -> 0.5"
        in cli("train", *quick, "output_dir=run", mine, "train.learning_rate=.5").err
    )
    with Path("mine.csv").open("a") as file:
        file.write("one more,,safe,\n")
    assert "file contents.mine.csv" in cli("train", *quick, "output_dir=run", mine).err
    assert Path("run/guard/guard.json").stat().st_mtime_ns == written
    train("run", mine, "overwrite=true")
    assert Path("run/guard/guard.json").stat().st_mtime_ns > written


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_checkpoint(cli, quick, monkeypatch):
    loss = AnswerObjective.loss
    monkeypatch.setattr(
        AnswerObjective,
        "loss",
        lambda *a: loss(*a) * (torch.nan if Path("run/checkpoints/checkpoint-2").exists() else 1),
    )
    ran = cli("train", *quick, "output_dir=run", "train.validate_every=2")
    assert ran.status == 1 and "loss is nan after step 2" in ran.err and not Path("run/guard").exists()
    assert all(w.isfinite().all() for w in load_file("run/checkpoints/checkpoint-2/adapter_model.safetensors").values())


def test_training_stops_when_patience_runs_out(train, monkeypatch):
    losses = iter([3.0, 1.0, 2.0, 1.5, 0.1])
    monkeypatch.setattr(
        "guardsmith.train.loop.trainer.GuardTrainer._validation_metrics", lambda *_: {"loss": next(losses)}
    )
    train("run", "train.max_steps=9", "train.validate_every=1", "train.patience=2")
    training = Manifest.read(Path("run/guard")).training
    assert (training.steps, training.best_step) == (4, 2)
    torch.testing.assert_close(adapter("run"), load_file("run/checkpoints/checkpoint-2/adapter_model.safetensors"))


def test_fp16_is_refused_for_gemma(cli, quick, gemma):
    """Gemma 3 overflows in fp16, and a NaN score can pass for safe."""
    assert "overflow fp16" in cli("train", *quick, f"model.base={gemma}", "model.precision=fp16").err


def test_access_and_memory_are_checked_before_any_work(cli, quick, server, monkeypatch):
    hub = server(lambda *_: (401, {}, {"X-Error-Code": "GatedRepo"}))
    monkeypatch.setattr(
        "huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", hub + "/{repo_id}/resolve/{revision}/{filename}"
    )
    monkeypatch.setattr("guardsmith.runtime.hub.try_to_load_from_cache", lambda *a, **k: None)
    ran = cli("train", "recipe=gguard")
    assert ran.status == 1 and "google/gemma-3-12b-it" in ran.err and "hf auth login" in ran.err
    monkeypatch.setattr(memory, "free_memory", lambda: 1000)
    assert "model.load_in_4bit=true" in cli("train", *quick).err
    assert not Path("runs").exists()


def test_a_dry_run_needs_no_weights(cli, quick, gemma):
    shutil.copytree(gemma, "bare", ignore=shutil.ignore_patterns("*.safetensors"))
    ran = cli("train", *quick, "model.base=bare", "--dry-run")
    assert ran.status == 0 and " is>>> safe<end_of_turn><<<" in ran.out
    assert all(fact in ran.out for fact in ("95th percentile", "4 of 16 rows", "Estimated memory"))


def test_a_policy_of_ones_own_goes_end_to_end(cli, train):
    Path("forum.yaml").write_text(
        "categories: [{code: RUDE, name: Rudeness, description: Insults., aliases: [Harassment]}, "
        "{code: ADS, name: Spam}]"
    )
    train("run", "policy=forum.yaml", "train.max_steps=40", "train.learning_rate=1e-2")
    Path("forum.yaml").unlink()
    assert cli("score", "run/guard", "--text", "abcde you idiot").lines[0]["categories"] == ["RUDE"]
