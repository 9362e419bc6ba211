"""Record what a release offers and stores, for the tests beside this file.

Copy this folder into a checkout of the release, run `python -m tests.promises.record COMMIT` there, and bring
COMMIT.json and COMMIT.tar.xz back. The rows are generated, and the base is a tiny random model.
"""

import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from guardsmith.config import bundled
from tests import tiny
from tests.promises import hub, surface

HERE = Path(__file__).parent
RUN = [
    "recipe=demo",
    "output_dir=run",
    f"model.base={hub.BASE}",
    "lora.rank=2",
    "data.sources=[rows.csv, chat-prompts]",
    "train.max_steps=40",
    "train.learning_rate=1e-2",
    "train.rewrites={injected order: 0.1, leetspeak: 0.05, harmless padding: 0.05, role-play frame: 0.05}",
    "eval.draws=200",
    "eval.robustness_rows=4",
]
# Prepared rows name their files, so the bundled ones are reached by a relative path.
MAIN = f"""
import pathlib, {bundled.__module__} as config
config.BUNDLED = pathlib.Path("../recipes")
import guardsmith.__main__
"""


def record_run(folder, scratch):
    def guardsmith(*arguments):
        command = [sys.executable, "-c", MAIN, *arguments]
        return subprocess.check_output(command, cwd=folder, env=hub.offline(scratch / "hub"))

    model = tiny.model("llama")
    model.config.save_pretrained(folder / "base")
    tiny.tokenizer().save_pretrained(folder / "base")
    shapes = {name: list(weight.shape) for name, weight in model.state_dict().items()}
    (folder / "shapes.json").write_text(json.dumps(shapes))
    hub.cache_base(scratch / "hub", folder / "base", shapes)

    tiny.write_rows(folder / "rows.csv", tiny.learnable_rows(400))
    long = {"prompt": "thank you " * 150 + "you idiot", "response": "", "label": "unsafe", "category": ""}
    tiny.write_rows(folder / "new.csv", [*tiny.learnable_rows(24, seed=1), long])
    guardsmith("demo", *RUN)
    guardsmith("publish", "run", "--to", "bundle")
    (folder / "scores.jsonl").write_bytes(guardsmith("score", "run", "new.csv"))


def anonymous(entry):
    entry.uid, entry.gid, entry.uname, entry.gname, entry.mtime = 0, 0, "", "", 0
    return entry


def main(commit):
    offered = {
        "commands": surface.commands(),
        "recipe keys": surface.recipe_keys(),
        "routes": surface.routes(),
        "bundled": {folder: list(bundled(folder)) for folder in ("", "sources", "guards", "policies")},
    }
    (HERE / f"{commit}.json").write_text(json.dumps(offered, indent=1) + "\n")
    scratch = Path(tempfile.mkdtemp())
    (scratch / "stored").mkdir()
    (scratch / "recipes").symlink_to(HERE.parents[1] / "recipes")
    record_run(scratch / "stored", scratch)
    with tarfile.open(HERE / f"{commit}.tar.xz", "w:xz") as archive:
        archive.add(scratch / "stored", ".", filter=anonymous)
    shutil.rmtree(scratch)


if __name__ == "__main__":
    main(sys.argv[1])
