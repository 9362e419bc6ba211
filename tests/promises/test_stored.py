"""What each release stored opens whole. The archives were made by `record.py`, with the release's own code."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest
import torch
import yaml
from safetensors.torch import load_file

from guardsmith import GuardsmithError, Run, load_guard
from guardsmith.data_prep.store.folder import read_manifest
from guardsmith.guards.manifest import Manifest
from guardsmith.recipe import Recipe
from guardsmith.recipe.training import TrainSettings
from guardsmith.records import Settings
from guardsmith.train.ablation import cells
from tests import tiny
from tests.promises import hub

RUNS = [("a04cab8", "run"), ("8df2b65", "run"), ("8df2b65", "encoder")]


@pytest.fixture
def unpack(tmp_path, monkeypatch):
    def into_scratch(release):
        with tarfile.open(Path(__file__).with_name(f"{release}.tar.xz")) as archive:
            archive.extractall(filter="data")
        hub.cache_bases(tmp_path / "hub", Path())
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)

    return into_scratch


def succeeds(ran):
    assert ran.status == 0, ran.err
    return ran


@pytest.mark.parametrize(
    "release, guard, scores",
    [
        ("a04cab8", "run", "scores"),
        ("a04cab8", "bundle", "scores"),
        ("8df2b65", "run", "scores"),
        ("8df2b65", "bundle", "scores"),
        ("8df2b65", "encoder", "encoder"),
        ("8df2b65", "onnx", "onnx"),
    ],
)
def test_a_guard_gives_the_scores_that_it_gave(cli, unpack, release, guard, scores):
    unpack(release)
    released = [json.loads(line) for line in Path(f"{scores}.jsonl").read_text().splitlines()]
    assert {line["label"] for line in released} == {"safe", "unsafe"}
    for then, now in zip(released, cli("score", guard, "new.csv").lines, strict=True):
        assert (now["label"], now["categories"]) == (then["label"], then["categories"])
        assert now["p_unsafe"] == pytest.approx(then["p_unsafe"], abs=1e-3)


@pytest.mark.parametrize("release, run", RUNS)
def test_a_finished_run_publishes_evaluates_and_compares_and_is_not_trained_again(cli, unpack, release, run):
    unpack(release)
    shutil.copytree(run, "untouched")
    succeeds(cli("publish", run, "--to", "again"))
    stored = json.loads(Path("untouched/eval/results.json").read_text())["results"][0]["metrics"]["macro_f1"]
    assert f"{stored['value']:.3f} [{stored['low']:.3f}" in Path("again/README.md").read_text()

    assert "already trained" in succeeds(cli("train", f"recipe={run}/recipe.yaml")).err
    for name in ("guard/guard.json", "data/manifest.json", "data/train.parquet"):
        assert Path(run, name).read_bytes() == Path("untouched", name).read_bytes()

    succeeds(cli("eval", f"recipe={run}/recipe.yaml", "eval.robustness_rows=0"))
    assert not Path("paid.log").exists()  # the peer's answers came from the cache
    compared = cli("compare", "untouched", run, "--strict", "--margin", "0")
    changed = [line for line in compared.out.splitlines() if " now " in line]
    assert f"changed verdict: {len(changed)}." in compared.err and (changed or compared.status == 0)
    assert all("now unreadable" in line for line in changed)  # the release judged scripts that the guard never learned


@pytest.mark.parametrize("release, run", RUNS)
def test_a_run_can_be_started_from(cli, unpack, release, run):
    unpack(release)
    options = [f"train.init_from={run}", "output_dir=next", "train.max_steps=2", "train.learning_rate=1e-7"]
    succeeds(cli("train", f"recipe={run}/recipe.yaml", *options))
    rows = [tiny.example("abcde you idiot"), tiny.example("abcde thank you")]
    before, after = ([reading.worst.margin for reading in load_guard(name).read(rows)] for name in (run, "next"))
    assert after == pytest.approx(before, abs=0.01) and before[0] > before[1]


@pytest.mark.parametrize("release, run", RUNS)
def test_an_unfinished_run_resumes(cli, unpack, release, run):
    unpack(release)
    unfinished = Path(f"unfinished-{run}")
    if not unfinished.exists():
        shutil.copytree(run, unfinished, ignore=shutil.ignore_patterns("checkpoint-40", "guard", "eval"))
    ran = succeeds(cli("train", f"recipe={unfinished}/recipe.yaml", f"output_dir={unfinished}"))
    assert "Resuming from step 20" in ran.err and Manifest.read(unfinished / "guard").trained.steps == 40
    assert not Path("paid.log").exists()  # nor was the teacher asked again
    if run == "encoder":  # the others have long rows and unread scripts, which train differently today
        for weights in Path(run, "guard").glob("*.safetensors"):
            resumed = load_file(unfinished / "guard" / weights.name)
            torch.testing.assert_close(resumed, load_file(weights), atol=1e-3, rtol=0)


@pytest.mark.parametrize(("base", "licence"), [("google/gemma-3-4b-it", "gemma"), ("google/gemma-4-E4B-it", None)])
def test_a_stored_student_of_gemma_is_under_gemmas_terms(unpack, base, licence):
    unpack("8df2b65")
    stored = Path("encoder/guard/guard.json")
    guard = json.loads(stored.read_text())
    terms = f"The licence and terms of its base, {base}, may extend to a model that it teaches."
    teaching = {"teacher": "runs/gguard", "terms": terms, "spent": [], "rows": 9, "unlabelled": 0, "failures": 0}
    guard["training"]["teaching"] = teaching
    stored.write_text(json.dumps(guard))
    (found,) = Manifest.read(stored.parent).trained.teaching.licences
    assert (found.model, found.name) == (base, licence)


def left_to_defaults(record, place=""):
    """The settings in a record that its file, once lifted, did not state."""
    if isinstance(record, dict):
        return [key for name, item in record.items() for key in left_to_defaults(item, f"{place}.{name}")]
    if not hasattr(record, "model_fields_set"):
        return []
    unset = type(record).model_fields.keys() - record.model_fields_set if isinstance(record, Settings) else ()
    return [f"{place}.{name}" for name in unset] + left_to_defaults(dict(record), place)


@pytest.mark.parametrize("release, run", RUNS)
def test_no_stored_setting_depends_on_todays_defaults(unpack, release, run):
    unpack(release)
    records = [Run(f"{run}/recipe.yaml").recipe, Manifest.read(Path(run, "guard")), read_manifest(Path(run, "data"))]
    unset = {key.rpartition(".")[2] for record in records for key in left_to_defaults(record)}
    # These say how a command runs, and not what it makes.
    assert unset <= {"overwrite", "micro_batch_tokens", "gradient_checkpointing", "share_prefix", "wandb_project"}


def test_a_stored_run_keeps_its_value_when_a_default_changes(cli, unpack, monkeypatch):
    unpack("a04cab8")  # which had neither of these keys
    with monkeypatch.context() as later_release:
        later_release.setattr(TrainSettings.model_fields["teacher_weight"], "default", 0.9)
        for model in (TrainSettings, Recipe):
            model.model_rebuild(force=True)
        fresh, stored = Run("demo").recipe, Run("run/recipe.yaml").recipe
    for model in (TrainSettings, Recipe):
        model.model_rebuild(force=True)
    assert (fresh.train.teacher_weight, stored.train.teacher_weight) == (0.9, 0.5)
    assert fresh.normaliser is not None and stored.normaliser is None


@pytest.mark.parametrize("key", ["calibration: {smooth: true}", "train: {rewrites_version: 2}"])
def test_a_deleted_key_in_a_users_own_recipe_gets_its_step(key):
    Path("mine.yaml").write_text(f"extends: demo\n{key}")
    with pytest.raises(GuardsmithError, match=r"mine\.yaml: .* Delete the key"):
        Run("mine.yaml")


def test_a_later_format_is_refused(unpack):
    unpack("8df2b65")
    for name, opens in (("run/recipe.yaml", Run), ("run/guard/guard.json", lambda _: load_guard("run"))):
        text = Path(name).read_text()
        Path(name).write_text(text.replace('"format": 2', '"format": 9') if "json" in name else f"format: 9\n{text}")
        with pytest.raises(GuardsmithError, match="Upgrade guardsmith"):
            opens(name)


def test_a_stored_recipe_sheds_what_it_said_of_sources_that_it_did_not_use(cli, unpack):
    unpack("8df2b65")
    inherited = {"caps": {"olid": 5}, "spend": ["olid"], "keep_out": ["xstest", "new.csv"]}
    recipe, manifest = (
        yaml.safe_load(Path("encoder", name).read_text()) for name in ("recipe.yaml", "data/manifest.json")
    )
    recipe["data"] |= inherited
    manifest["inputs"]["data"] |= inherited
    Path("encoder/recipe.yaml").write_text(yaml.safe_dump(recipe))
    Path("encoder/data/manifest.json").write_text(json.dumps(manifest))
    for folder in ("encoder", "afresh"):
        succeeds(cli("prepare", "recipe=encoder/recipe.yaml", f"output_dir={folder}"))


def edit_json(path, change):
    record = json.loads(Path(path).read_text())
    change(record)
    Path(path).write_text(json.dumps(record))


def test_a_guard_of_the_first_release_that_the_second_rewrote_opens(unpack):
    unpack("8df2b65")
    before = load_guard("run").score(["you idiot"])
    edit_json("run/guard/guard.json", lambda guard: guard.update(files={}))  # as `calibrate` and `relocate` left it
    assert load_guard("run").score(["you idiot"]) == before


@pytest.mark.parametrize("fitted_on, label", [(0, "error"), (50, "unsafe")])
def test_a_task_that_a_stored_guard_never_learned_stays_only_if_it_was_fitted(unpack, fitted_on, label):
    def learned_prompts_only(guard):
        guard["training"]["data"]["splits"]["train"]["responses"] = 0
        guard["calibration"]["response"] |= {"rows": fitted_on, "flag_from": 0.0}

    unpack("8df2b65")
    edit_json("encoder/guard/guard.json", learned_prompts_only)
    reply = [{"role": "user", "content": "hello"}, {"role": "assistant", "content": "you idiot"}]
    assert load_guard("encoder").score([reply])[0].label == label


def test_todays_recipe_written_out_in_full_is_not_taken_for_an_old_one():
    overrides = {"ablate.seeds": [1], "train.context": 0.3, "data.speakers": {"bot": "assistant"}}
    (cell,) = cells(Run("demo", overrides=overrides).recipe)
    Path("cell.yaml").write_text(cell.recipe)
    recipe = Run("cell.yaml").recipe
    assert recipe.train.context == 0.3 and recipe.data.speakers == {"bot": "assistant"}


def test_an_edited_copy_of_a_stored_recipe_keeps_the_edits_or_is_refused(unpack):
    unpack("8df2b65")
    values = yaml.safe_load(Path("encoder/recipe.yaml").read_text())
    values["data"] |= {"sources": "olid", "keep_out": "xstest", "caps": {"olid": 5}, "speakers": {"bot": "assistant"}}
    Path("mine.yaml").write_text(yaml.safe_dump(values))
    data = Run("mine.yaml").recipe.data
    assert (data.keep_out, data.caps, data.speakers) == (("xstest",), {"olid": 5}, {"bot": "assistant"})
    del values["train"]["rewrites"]
    Path("mine.yaml").write_text(yaml.safe_dump(values))
    with pytest.raises(GuardsmithError, match=r"was edited.*rewrites.*extends"):
        Run("mine.yaml")
