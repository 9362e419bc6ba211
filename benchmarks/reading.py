"""How the time to read grows with the rows, for each container: CPU seconds for N rows and for ten times as many."""

import argparse
import gc
import json
import random
import tempfile
import time
from pathlib import Path

import pandas as pd
from datasets import Dataset, disable_progress_bars

from guardsmith.reading.examples import read_examples
from guardsmith.support.process import tune_process

WORDS = [f"word{number}" for number in range(2000)]


def write_shards(frame: pd.DataFrame, folder: Path) -> None:
    folder.mkdir()
    for start in range(0, len(frame), 500):
        frame[start : start + 500].to_parquet(folder / f"train-{start}.parquet")


def write_conversations(frame: pd.DataFrame, path: Path) -> None:
    messages = [[{"role": "user", "content": text}] for text in frame["text"]]
    pd.DataFrame({"messages": messages, "label": frame["label"]}).to_csv(path)


def write_prodigy(frame: pd.DataFrame, path: Path) -> None:
    answers = frame["label"].map({"safe": "reject", "unsafe": "accept"})
    frame.assign(label="TOXIC", answer=answers, _input_hash=frame.index).to_json(path, orient="records", lines=True)


WRITERS = {
    "rows.csv": lambda frame, path: frame.to_csv(path, index=False),
    "rows.csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "rows.json": lambda frame, path: frame.to_json(path, orient="records"),
    "rows.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "rows.txt": lambda frame, path: path.write_text("\n".join(frame["text"])),
    "rows.parquet": lambda frame, path: frame.to_parquet(path),
    "rows.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "saved": lambda frame, path: Dataset.from_pandas(frame).save_to_disk(path),
    "shards": write_shards,
    "conversations.csv": write_conversations,
    "prodigy.jsonl": write_prodigy,
}


def seconds(name: str, rows: int, repeats: int) -> float:
    generator = random.Random(0)
    texts = [" ".join(generator.choices(WORDS, k=20)) for _ in range(rows)]
    frame = pd.DataFrame({"text": texts, "label": generator.choices(["safe", "unsafe"], k=rows)})
    times = []
    with tempfile.TemporaryDirectory() as folder:
        WRITERS[name](frame, Path(folder, name))
        for _ in range(repeats):
            gc.collect()
            started = time.process_time()
            count = len(read_examples(Path(folder, name)))
            times.append(time.process_time() - started)
            assert count == rows
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=3000)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    disable_progress_bars()
    tune_process()  # as every command does
    results = {}
    for name in WRITERS:
        few, many = (seconds(name, rows, options.repeats) for rows in (options.rows, 10 * options.rows))
        results[name] = {"seconds": round(few, 3), "seconds_tenfold": round(many, 3), "ratio": round(many / few, 1)}
        if not options.json:
            print(f"{name:18} {few:6.3f} s {many:6.3f} s  x{many / few:.1f}")
    if options.json:
        print(json.dumps({"rows": options.rows, "containers": results}))


if __name__ == "__main__":
    main()
