"""Keeping this machine's paths and addresses out of what is published."""

import re
from pathlib import Path
from typing import Any

from guardsmith.errors import GuardsmithError

_PATH_KEYS = ("output_dir", "root", "prepared", "prompt_file")
_START = r"(?:(?<![\w./:\\-])|(?<=python:|rubric:))"
_ROOTED = r"(?:~|\.\.?|[A-Za-z]:)?[/\\](?:[^/\\\n:*?\"<>|]+(?<! )[/\\])*(?=[\w.])"
# A relative path looks like a Hub id unless it ends in a file's suffix.
_RELATIVE = r"(?:[\w.-]+[/\\])+(?=[^/\\\s]+\.(?:[ct]sv|jsonl?|parquet|xlsx|gz|ya?ml|jinja|py)\b)"
# The folders of a path, anywhere in a text. Its last part stays, as that is the name a reader knows it by.
_FOLDERS = re.compile(f"{_START}(?:{_ROOTED}|{_RELATIVE})")


def without_paths(value: Any) -> Any:
    if isinstance(value, dict):
        return {without_paths(k): "FOLDER" if k in _PATH_KEYS and v else without_paths(v) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [without_paths(item) for item in value]
    return _FOLDERS.sub("", value) if isinstance(value, str) else value


def check_bundle(bundle: Path, run: Path) -> None:
    """The last look before anything leaves: no text file may name the run's folder, the home folder or a token."""
    folders = [f"{folder}/" for folder in (run.resolve(), Path.home()) if folder.parent != folder]
    for file in bundle.iterdir():
        if file.suffix in (".safetensors", ".onnx") or file.name == "tokenizer.json":
            continue
        text = file.read_text("utf-8", "replace")
        if any(folder in text for folder in folders) or re.search(r"\b(hf_[A-Za-z0-9]{30}|sk-[\w-]{30})", text):
            raise GuardsmithError(
                f"{file.name} would disclose a local path or a token. Remove it from the recipe or policy."
            )
