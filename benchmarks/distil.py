"""A student with few labels and a teacher's verdicts on many more rows, against the same student on the labels alone.

python benchmarks/distil.py --json --data-root DIR --teacher RUN

The rows are Davidson's tweets, half of them unsafe. Leave that source out of the teacher's own training.
"""

import random
import tempfile
from pathlib import Path

import workloads

from guardsmith import Run
from guardsmith.support.process import tune_process

LABELLED, TEST = 100, 400
STEPS = 40  # for both students, so that the teacher's rows are the only difference


def main() -> None:
    parser = workloads.parser(__doc__)
    parser.add_argument("--teacher", required=True)
    parser.add_argument("--unlabelled", type=int, default=1000)
    options = parser.parse_args()
    tune_process()
    shuffler, source = random.Random(workloads.SEED), workloads.rows_of("davidson", options.data_root)
    half = (LABELLED + TEST + options.unlabelled) // 2
    safe, unsafe = (
        shuffler.sample([row for row in source if row.label == label], half) for label in ("safe", "unsafe")
    )
    rows = [row for pair in zip(safe, unsafe, strict=True) for row in pair]

    result = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        labelled = workloads.save(folder / "few.jsonl", rows[:LABELLED])
        test = workloads.save(folder / "test.jsonl", rows[LABELLED : LABELLED + TEST])
        unlabelled = workloads.save(folder / "logs.jsonl", rows[LABELLED + TEST :])  # its labels are ignored
        common = {
            "data.sources": [labelled],
            "data.splits": {"validation": 0, "calibration": 0.3, "test": 0},
            "train": {"max_steps": STEPS, "rewrites": {}},
            "eval": {"guards": ["trained"], "benchmarks": [test], "robustness_rows": 0, "decode_categories": False},
        }
        taught = {"train.teacher": options.teacher, "train.follow_teacher": "always", "data.unlabelled": [unlabelled]}
        taught["eval.guards"] = ["trained", options.teacher]
        for student, settings in (("labels_alone", {}), ("with_teacher", taught)):
            run = Run("gguard-fast", common | settings | {"output_dir": folder / student})
            run.train()
            for line in run.evaluate().to_pandas().to_dict("records"):
                who = student if line["guard"] == "trained" else "teacher"
                result[who] = {"macro_f1": line["macro_f1"], "auroc": line["auroc"]}
    workloads.report(result, options.json)


if __name__ == "__main__":
    main()
