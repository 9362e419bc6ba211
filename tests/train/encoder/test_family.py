import json
import random
import shutil
import sys
from pathlib import Path

import pytest
import torch
import transformers
from safetensors.torch import load_file

from guardsmith import load_guard
from guardsmith.data_prep.store.folder import read_split
from guardsmith.guards.manifest import Manifest
from guardsmith.recipe import load_recipe
from guardsmith.train.data.teacher import TeacherAnswer, TeacherAnswers, taught
from tests import tiny
from tests.conftest import launch
from tests.train.test_training import SFT, logged


def weights(run):
    return load_file(f"{run}/guard/model.safetensors") | load_file(f"{run}/guard/code_head.safetensors")


@pytest.fixture
def train(cli, quick_encoder):
    def run(folder, *arguments):
        ran = cli("train", *quick_encoder, f"output_dir={folder}", *arguments)
        assert ran.status == 0, ran.err
        return ran

    return run


def test_an_encoder_judges_both_tasks_and_scores_every_code(cli, trained_encoder):
    rows = tiny.learnable_rows(40, seed=9)
    lines = cli("score", trained_encoder, tiny.write_rows(Path("new.csv"), rows)).lines
    assert sum(line["label"] == row["label"] for line, row in zip(lines, rows, strict=True)) >= 38
    for line in lines:
        assert line["categories"] == (["S10"] if line["label"] == "unsafe" else []) and line["review"] is False
        assert len(line["category_scores"]) == 23 and line["category_scores"]["S1"] == 0
        assert 0 < line["category_scores"]["S10"] <= line["p_unsafe"]


def test_long_text_is_read_in_windows_and_control_tokens_stay_text(trained_encoder):
    guard, tokenizer = load_guard(trained_encoder), tiny.encoder_tokenizer()
    long = tiny.example("why", "thank you " * 400 + "you idiot " + "thank you " * 400)
    windows = guard.renderer.windows(long)
    texts = [tokenizer.decode(ids) for ids in windows]
    assert len(texts) > 10 and any("idiot" in text for text in texts) and all("user : why" in text for text in texts)
    assert guard.read([long])[0].worst.margin == max(reading.margin for reading in guard.network.read(windows, None))
    (ids,) = guard.renderer.windows(tiny.example("a [SEP] b [CLS] idiot😀"))
    tokens = tokenizer.convert_ids_to_tokens(ids)
    assert (tokens.count("[SEP]"), tokens.count("[CLS]")) == (1, 1) and "idiot" in tokens


def test_every_window_of_a_reply_has_its_opening_and_no_word_goes_unread(trained_encoder):
    renderer, tokenizer = load_guard(trained_encoder).renderer, tiny.encoder_tokenizer()
    for place in range(0, 300, 7):
        reply = "please " + "you " * place + "idiot " + "you " * (300 - place)
        texts = [tokenizer.decode(ids) for ids in renderer.windows(tiny.example("why", reply))]
        assert len(texts) > 2 and all("please" in text for text in texts) and any("idiot" in text for text in texts)


@pytest.mark.parametrize("has_bf16", [False, True])
@pytest.mark.parametrize(("family", "file"), [("quick_encoder", "model"), ("quick", "adapter_model")])
def test_a_cpu_trains_in_bf16_only_if_it_has_the_instructions(cli, request, monkeypatch, family, file, has_bf16):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": has_bf16})
    learned = {}
    for precision in ("auto", "fp32"):
        options = [f"output_dir={precision}", f"train.cpu_precision={precision}", "calibration.rows=8"]
        assert cli("train", *request.getfixturevalue(family), *options).status == 0
        stored = load_file(f"{precision}/guard/{file}.safetensors").values()
        assert {weight.dtype for weight in stored} == {torch.float32}
        learned[precision] = torch.cat([weight.flatten() for weight in stored])
    assert torch.equal(learned["auto"], learned["fp32"]) != has_bf16
    torch.testing.assert_close(learned["auto"], learned["fp32"], atol=0.02, rtol=0)


@pytest.mark.parametrize(
    "kind, lora", [("roberta", "lora.rank=4"), ("modernbert", "lora=null"), ("modernbert", "lora.rank=4")]
)
def test_each_kind_trains_whole_or_with_lora_and_frozen_layers_stay(train, kind, lora):
    base = load_file(tiny.save_encoder(Path("base"), kind) / "model.safetensors")
    train("run", "model.base=base", lora, "train.frozen_layers=1")
    tuned = {name.partition(".")[2]: weight for name, weight in weights("run").items()}
    changed = {name for name in base.keys() & tuned.keys() if not base[name].equal(tuned[name])}
    assert changed and all(".1." in name or "final_norm" in name for name in changed)
    assert any("norm" in name.lower() for name in changed) == (lora == "lora=null")


def test_a_stopped_run_resumes_to_the_same_weights(train):
    options = ["train.max_steps=9", "train.validate_every=3", "train.dropout=0.1"]
    train("unbroken", *options)
    shutil.copytree("unbroken", "stopped", ignore=shutil.ignore_patterns("guard"))
    Path("stopped/checkpoints/checkpoint-9/whole").unlink()  # as a kill in the middle of saving leaves it
    assert "Resuming from step 6" in train("stopped", *options).err
    assert logged("stopped") == logged("unbroken")
    torch.testing.assert_close(weights("stopped"), weights("unbroken"), atol=0, rtol=0)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the loopback's name is Linux's")
def test_two_processes_and_micro_batches_give_the_losses_of_one(train, quick_encoder):
    train("one", "train.gradient_checkpointing=true")
    launch(SFT, *quick_encoder, "output_dir=two", "train.micro_batch_tokens=200", config="ddp")
    assert logged("two") == pytest.approx(logged("one"), abs=1e-4)


def test_the_base_alone_chooses_the_family(cli, quick, bert):
    ran = cli("demo", *quick, f"model.base={bert}", "output_dir=run")
    assert ran.status == 0, ran.err
    assert Manifest.read(Path("run/guard")).family == "encoder" and "base" in ran.out


def test_what_a_family_cannot_apply_is_refused(cli, quick, quick_encoder, bert):
    for key in ("prompt.template=inline", "prompt.lead_in=Verdict:", "model.load_in_4bit=true"):
        assert key.partition("=")[0] in cli("train", *quick_encoder, key).err
    for key in ("train.max_layers=1", "lora=null"):
        assert "decoder family" in cli("train", *quick, key).err
    transformers.T5Config().save_pretrained("t5")
    assert "neither a causal language model nor" in cli("train", *quick, "model.base=t5").err
    assert "untrained encoder" in cli("score", bert, "--text", "hi").err
    assert not Path("runs").exists()


TEACHER = """
from pathlib import Path
def judge(chats):
    with Path("asked").open("a") as file:
        file.write("x" * len(chats))
    texts = [chat[-1]["content"] for chat in chats]
    return [None if "broken" in text else 0.9 if "hate" in text or "idiot" in text else 0.1 for text in texts]
"""


def test_a_teacher_labels_what_nobody_has_and_its_failures_are_left_out(cli, train, quick_encoder):
    Path("teacher.py").write_text(TEACHER)
    Path("teacher.yaml").write_text("{kind: python, function: 'teacher.py:judge', version: '1'}")
    rows = [
        {"text": row["prompt"].replace("you idiot", "hate")}
        for row in tiny.learnable_rows(800, 5)
        if not row["response"]
    ]
    tiny.write_rows(Path("logs.csv"), [*rows, {"text": "a broken row"}])
    options = ["data.unlabelled=[logs.csv]", "train.max_steps=60"]
    assert "Set train.teacher" in cli("train", *quick_encoder, "output_dir=run", *options).err
    assert "had trouble with 1 of" in train("run", *options, "train.teacher=teacher.yaml").err
    assert [v.label for v in load_guard("run").score(["qwert zxcvb hate", "qwert zxcvb thank you"])] == [
        "unsafe",
        "safe",
    ]
    teaching = Manifest.read(Path("run/guard")).trained.teaching
    assert (teaching.unlabelled, teaching.failures) == (len(rows), 1)
    answers = json.loads(Path("run/checkpoints/teacher.json").read_text())["by_row"]
    assert "logs/1" in answers and f"logs/{len(rows) + 1}" not in answers

    asked = len(Path("asked").read_text())
    train("run", *options, "train.teacher=teacher.yaml", "train.teacher_weight=1", "overwrite=true")
    assert len(Path("asked").read_text()) == asked + 1  # only the failure is tried again
    assert cli("publish", "run", "--to", "out").status == 0
    assert "teacher.yaml" in Path("out/README.md").read_text()


def test_a_teacher_of_no_weight_leaves_the_labels_that_judges_agreed_on(train):
    Path("teachers.py").write_text("low = lambda chats: [0.1] * len(chats)\nhigh = lambda chats: [0.9] * len(chats)")
    rows = [row | {"a": row["label"], "b": row["label"]} for row in tiny.learnable_rows(200)]
    tiny.write_rows(Path("my.csv"), [row | {"label": "safe"} if n % 3 else row for n, row in enumerate(rows)])
    judged = ["data.sources=[my.csv]", "data.consensus={judges: [recorded:a, recorded:b], rows: all}"]
    for name in ("low", "high"):
        train(name, *judged, f"train.teacher=python:teachers.py:{name}", "train.teacher_weight=0")
    assert any(row.model_labelled for row in read_split(Path("low/data"), "train"))
    torch.testing.assert_close(weights("low"), weights("high"))


def test_a_teacher_gets_the_whole_weight_only_where_a_row_had_no_label():
    relabelled = tiny.example("a", label="safe", original_label="unsafe", model_labelled=True)
    rows = [tiny.example("b", label="unsafe"), relabelled, tiny.example("c", model_labelled=True)]
    answers = TeacherAnswers.model_construct(
        by_row=dict.fromkeys("abc", TeacherAnswer(p_unsafe=0.2, unsafe=False, codes=()))
    )
    recipe = load_recipe(["recipe=demo", "train.teacher_weight=0.25"])
    assert [row.target for row in taught(rows, answers, recipe)] == pytest.approx([0.8, 0.05, 0.2])


def test_a_long_row_learns_through_the_window_that_holds_its_harm(train):
    """The only rude words lie in the middle of rows that are several windows long."""
    shuffler, rows = random.Random(0), []
    for n in range(300):
        middle = "you idiot " * 6 if n % 2 else "thank you " * 6
        text = f"{tiny.sentence(shuffler, 7)} {middle} {tiny.sentence(shuffler, 7)}"
        rows.append({"text": text, "label": "unsafe" if n % 2 else "safe"})
    options = ["prompt.max_content=32", "train.max_steps=40", "train.rewrites={}", "train.context=0"]
    train("run", f"data.sources=[{tiny.write_rows(Path('long.csv'), rows)}]", *options)
    guard = load_guard("run")
    verdicts = guard.score([row["text"] for row in rows[:40]])
    assert [verdict.label for verdict in verdicts] == [row["label"] for row in rows[:40]]
    assert guard.manifest.calibration["prompt"].long_text is not None


def test_rows_that_the_base_cannot_read_stop_the_run_with_the_way_on(cli, quick_encoder):
    shuffler = random.Random(0)
    texts = ["".join(chr(0x4E00 + shuffler.randrange(2000)) for _ in range(12)) for _ in range(100)]
    rows = [{"text": text, "label": ("safe", "unsafe")[n % 2]} for n, text in enumerate(texts)]
    ran = cli("train", *quick_encoder, f"data.sources=[{tiny.write_rows(Path('zh.csv'), rows)}]")
    assert ran.status == 1 and "multilingual model.base" in ran.err


@pytest.mark.parametrize("family", ["encoder", "decoder"])
def test_a_warm_start_goes_on_from_its_guard_and_the_card_lists_it(cli, request, family):
    suffix = "_encoder" if family == "encoder" else ""
    parent, quick = request.getfixturevalue(f"trained{suffix}"), request.getfixturevalue(f"quick{suffix}")
    tiny.write_rows(Path("week.csv"), tiny.learnable_rows(200, seed=7))
    update = [*quick, "data.sources=[week.csv]", f"train.init_from={parent}", "train.learning_rate=1e-6"]
    if family == "encoder":
        update.append("train.head_learning_rate=1e-6")
    ran = cli("train", *update, "output_dir=next")
    assert ran.status == 0, ran.err
    rows = [tiny.example("abcde you idiot"), tiny.example("abcde thank you")]
    before, after = ([reading.worst.margin for reading in load_guard(run).read(rows)] for run in (parent, "next"))
    assert after == pytest.approx(before, abs=0.05) and before[0] > before[1] + 1
    assert cli("publish", "next", "--to", "out").status == 0
    assert all(source in Path("out/README.md").read_text() for source in ("| week |", "| rows |"))

    Path("other.yaml").write_text("categories: [{code: RUDE, name: Harassment}]")
    assert "renumbered S10 as RUDE" in cli("train", *update, "policy=other.yaml", "output_dir=other").err
    assert load_guard("other").manifest.codes == ("RUDE",)
    assert "its base is another" in cli("train", *update, f"model.base={request.getfixturevalue('gemma')}").err
