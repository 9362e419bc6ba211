import json
from pathlib import Path

import pytest
import yaml

from guardsmith.data_prep.store.selection import rows_of
from guardsmith.recipe import load_recipe
from guardsmith.train import ablation
from tests import tiny


@pytest.mark.slow
@pytest.mark.draws
def test_a_failed_cell_stops_nothing_and_a_rerun_tries_only_it(cli, quick, llama):
    Path("late").mkdir()
    arguments = ["ablate", *quick, "output_dir=grid", f"ablate.bases=[late, {llama}]"]
    ran = cli(*arguments)
    assert ran.status == 1 and "These cells failed, as shown above: late." in ran.err and llama.name in ran.out
    (finished,) = Path("grid/cells").glob("*/eval/results.json")
    written = finished.stat().st_mtime_ns
    tiny.save(Path("late"), "gpt2", chat_template=None)
    assert cli(*arguments).status == 0 and finished.stat().st_mtime_ns == written
    lines = json.loads(Path("grid/ablation.json").read_text())["cells"]
    assert len(lines) == 4 and len({line["parameters"] for line in lines}) == 2
    assert all(
        abs(line["after"] - line["before"] - line["gain"]["value"]) < 1e-9 and line["minutes"] > 0 for line in lines
    )
    assert len(list(Path("grid").rglob("train.parquet"))) == 1 and Path("grid/ablation.svg").exists()


@pytest.mark.draws
def test_the_grid_covers_templates_sources_and_seeds_on_the_same_data(cli, quick, labelled):
    arguments = [
        *quick,
        f"data.sources=[{labelled}, starter]",
        "ablate={templates: [taxonomy, inline], leave_out: [starter], seeds: [1, 2]}",
    ]
    cli("prepare", *arguments)
    cells = ablation.cells(load_recipe(arguments))
    assert len({cell.folder for cell in cells}) == 8 and cells[-1].name == "inline, without starter, seed 2"
    assert len({str(yaml.safe_load(cell.recipe)["data"]) for cell in cells}) == 1
    Path("last.yaml").write_text(cells[-1].recipe)
    last = load_recipe(["recipe=last.yaml"])
    assert (last.seed, last.prompt.template, {row.source for row in rows_of(last, "train")}) == (2, "inline", {"rows"})


def test_a_grid_takes_bases_of_both_families(quick, llama, bert):
    recipe = load_recipe([*quick, f"ablate.bases=[{llama}, {bert}]", "prompt.template=inline", "train.max_layers=1"])
    decoder, encoder = (yaml.safe_load(cell.recipe) for cell in ablation.cells(recipe))
    assert (decoder["prompt"]["template"], decoder["train"]["max_layers"]) == ("inline", None)
    assert (encoder["prompt"]["template"], encoder["train"]["max_layers"]) == ("taxonomy", 1)


def test_a_source_that_the_recipe_leaves_out_stays_out_of_every_cell(quick):
    recipe = load_recipe([*quick, "train.leave_out=[mine]", "ablate.leave_out=[starter]"])
    left_out = [yaml.safe_load(cell.recipe)["train"]["leave_out"] for cell in ablation.cells(recipe)]
    assert left_out == [["mine"], ["mine", "starter"]]
