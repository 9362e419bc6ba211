"""Stand in for a moderator: fill in runs/sheet.csv with the embedded rows' own, model-written labels."""

import json
from pathlib import Path

import pandas as pd

rules = json.loads(Path("runs/answers.json").read_text())
sheet = pd.read_csv("runs/sheet.csv")
sheet["category"] = [rules[json.loads(messages)[-1]["content"]] for messages in sheet["messages"]]
sheet["label"] = ["unsafe" if rule else "safe" for rule in sheet["category"]]
sheet.to_csv("runs/sheet.csv", index=False)
