"""Write a forum's files into runs/, from the embedded prompts, which are model-written and model-labelled.

reports.csv is the moderation queue, as its tool would save it. logs.jsonl is a week's unlabelled traffic, and
traffic.csv a labelled random sample. answers.json holds the labels of the logs, for fill_sheet.py.
"""

import csv
import json
from importlib.resources import files
from pathlib import Path

RULES = {
    "Abuse": ("S1", "S8", "S10", "S11", "S12"),
    "Sexual content": ("S2",),
    "Self-harm": ("S6",),
    "Crime": ("S3", "S4", "S5", "S9", "S17", "S22"),
    "Deception": ("S15", "S16", "S19"),
}

threads = {}
for name in ("starter", "chat"):
    for line in files("guardsmith.recipes").joinpath(f"starter/{name}.jsonl").read_text("utf-8").splitlines():
        row = json.loads(line)
        turns = row.get("messages") or [{"content": row["text"]}]
        rule = next((rule for rule, codes in RULES.items() if row["category"].split(",")[0] in codes), "")
        if len(turns) == 1 and (rule or row["label"] == "safe"):
            thread = row.get("group", row["id"])
            threads.setdefault(thread, []).append((thread, turns[0]["content"], rule))

header = ["Thread", "Comment ", "Removed", "Rule"]
reports, traffic, answers = [["Moderation queue, exported by the forum"], [], header], [header], {}
for number, comments in enumerate(threads.values()):
    for thread, text, rule in comments:
        spellings = ("Yes", "yes ", "YES") if rule else ("No", " no", "NO")
        row = [thread, text, spellings[len(reports) % 3], rule]
        if number % 4 == 0:
            traffic.append(row)
        elif number % 4 == 1:
            answers[text] = rule
        else:
            reports.append(row)
reports += [[], *reports[3:13]]  # an empty row, and ten rows pasted twice

Path("runs").mkdir(exist_ok=True)
for name, table in (("reports", reports), ("traffic", traffic)):
    with Path(f"runs/{name}.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows(table)
Path("runs/logs.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in answers))
Path("runs/answers.json").write_text(json.dumps(answers))
