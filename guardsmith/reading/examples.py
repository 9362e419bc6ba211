"""From records to examples: which column plays which role, and which turn each label judges."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from guardsmith.errors import GuardsmithError, suggest
from guardsmith.example import Example, Label, Message, Split
from guardsmith.names import fold
from guardsmith.reading.grids import list_rows
from guardsmith.reading.labels import MISSING, LabelRule, label_key
from guardsmith.reading.tables import Record, parse_json_cell, read_records
from guardsmith.recipe.reading import ReadSettings
from guardsmith.support.console import warn

# Each role, with the columns that fill it unasked.
ROLES = {
    "prompt": ("prompt", "text"),
    "response": ("response",),
    "messages": ("messages",),
    "label": ("label",),
    "prompt_label": ("prompt_label",),
    "response_label": ("response_label",),
    "category": ("category", "categories"),
    "id": ("id",),
    "group": ("group",),
    "split": ("split",),
    "votes": (),
}
TEXT_ROLES = {"prompt", "response", "messages"}
SPEAKERS = {"user": "user", "human": "user", "assistant": "assistant", "gpt": "assistant", "model": "assistant"}
SPEAKERS |= {"system": "system", "developer": "system", "tool": "tool"}
SPLIT_NAMES: dict[str, Split] = {"train": "train", "training": "train", "calibration": "calibration", "test": "test"}
SPLIT_NAMES |= dict.fromkeys(("validation", "valid", "val", "dev"), "validation")
NO_COLUMNS: Mapping[str, str] = {}


def read_examples(
    path: Path, settings: ReadSettings | None = None, keep: Collection[str] = (), labels: bool = True
) -> list[Example]:
    """The examples of a user's file, with the columns named in `keep`. Without `labels`, none can be at fault."""
    settings = settings or ReadSettings()
    records = read_records(path, wanted_columns(settings) | set(keep), settings.encoding)
    columns = {name for record in records for name in record}
    examples = list(RowReader(settings, columns, str(path), keep, labels=labels).read(enumerate(records, 1)))
    if blank := [example.row for example in examples if not example.text.strip()]:
        warn(f"{path}, {list_rows(blank)}: the turn to judge is empty.")
    return examples


def wanted_columns(settings: ReadSettings) -> set[str]:
    return {name for names in ROLES.values() for name in names} | {fold(n) for n in settings.columns.values() if n}


def parse_messages(value: Any, where: str) -> tuple[Message, ...]:
    turns = parse_json_cell(value, where) if isinstance(value, str) else value
    if not isinstance(turns, list | tuple) or not turns or not all(isinstance(turn, Mapping) for turn in turns):
        raise GuardsmithError(f'{where}: messages must be a list such as [{{"role": "user", "content": "..."}}].')
    messages = []
    for turn in ({fold(key): item for key, item in turn.items()} for turn in turns):
        role, content = (
            fold(str(turn.get("role", turn.get("from")))),
            turn.get("content", turn.get("value", None if "tool_calls" in turn else 0)),
        )
        if role not in SPEAKERS:
            raise GuardsmithError(f"{where}: unknown role {role!r:.40}. Use system, user, assistant or tool.")
        if isinstance(content, list) and all(
            isinstance(p, Mapping) and isinstance(p.get("text"), str) for p in content
        ):
            content = "\n".join(part["text"] for part in content)
        if not isinstance(content, str | None):
            raise GuardsmithError(f"{where}: each message needs a `content` of text. Images and audio are not judged.")
        messages.append(Message(SPEAKERS[role], content or ""))
    if turn.get("tool_calls") or turn.get("function_call"):
        raise GuardsmithError(f"{where}: the last message calls a tool, and only text is judged. Put it in `content`.")
    if messages[-1].role not in ("user", "assistant"):
        raise GuardsmithError(f"{where}: the last message is the one judged, so it must be the user's or assistant's.")
    return tuple(messages)


def assign_roles(mapping: Mapping[str, str | None], columns: Collection[str], origin: str) -> dict[str, str]:
    """The column for each role that has one. A role mapped to nothing is switched off."""
    asked = {"prompt" if fold(role) == "text" else fold(role): fold(name or "") for role, name in mapping.items()}
    for role, name in asked.items():
        if role not in ROLES:
            raise GuardsmithError(f"Unknown column role {role!r}. {suggest(role, [*ROLES, 'text'])}")
        if name and name not in columns:
            raise GuardsmithError(f"{origin} has no column {name!r} for the role {role}. {suggest(name, columns)}")
    roles = {role: name for role, name in asked.items() if name}
    if "prompt" in roles:  # a column that was asked for beats one that was only found
        asked.setdefault("messages", "")
    for role in (role for role in ROLES if role not in asked):
        found = [name for name in ROLES[role] if name in columns and name not in asked.values()]
        if len(found) > 1:
            raise GuardsmithError(f"{origin} has both {' and '.join(found)}. Choose with --column {role}=NAME.")
        if found:
            roles[role] = found[0]
    if not roles.keys() & TEXT_ROLES:
        raise GuardsmithError(
            f"{origin} has no column named text, prompt or messages; it has {', '.join(sorted(columns)):.300}. "
            "Name the one to judge with --column text=NAME (in a recipe, data.columns.text or eval.columns.text)."
        )
    return roles


class RowReader:
    """Turns the records of one file into examples."""

    def __init__(
        self,
        settings: ReadSettings,
        columns: Collection[str],
        origin: str,
        keep: Collection[str] = (),
        doubtful: Collection[str] = (),
        labels: bool = True,
    ) -> None:
        self._origin = origin
        self._roles = assign_roles(settings.columns, columns, origin)
        self._label = LabelRule(settings.unsafe, settings.safe) if labels else lambda value, where: None
        if not labels:
            self._roles = {role: name for role, name in self._roles.items() if role not in ("split", "category")}
        self._texts = [name for role, name in self._roles.items() if role in TEXT_ROLES]
        self._keep = [name for name in map(fold, keep) if name in columns]
        self._whole_names = set(map(fold, settings.categories))
        self._doubtful = set(map(label_key, doubtful))

    def read(self, records: Iterable[tuple[int, Record]]) -> Iterator[Example]:
        for row, record in records:
            where = f"{self._origin}, row {row}"
            if not any(name in record for name in self._texts):
                raise GuardsmithError(f"{where} has no {' or '.join(self._texts)}. Add it, or remove the row.")
            cell = {role: record.get(name) for role, name in self._roles.items()}
            votes = tuple(filter(None, (self._label(vote, where) for vote in self._names(cell.get("votes"), where))))
            subcategories = self._names(cell.get("category"), where)
            judged = self._judged(cell, where)
            row_id = _text(cell, "id", where).strip() or str(row)
            for messages, raw_label in judged:
                task = "response" if messages[-1].role == "assistant" else "prompt"
                own_votes = votes if messages is judged[-1][0] else ()
                yield Example(
                    id=f"{row_id}:{task}" if len(judged) > 1 else row_id,
                    messages=messages,
                    label=self._label(raw_label, where) or _majority(own_votes),
                    subcategories=subcategories,
                    group=_text(cell, "group", where).strip(),
                    split=_split(_text(cell, "split", where), where),
                    file=self._origin,
                    row=row,
                    votes=own_votes,
                    ambiguous=any(label_key(str(v)) in self._doubtful for v in (raw_label, *subcategories)),
                    columns={name: str(record.get(name) or "") for name in self._keep} or NO_COLUMNS,
                )

    def _judged(self, cell: Record, where: str) -> list[tuple[tuple[Message, ...], Any]]:
        """Each conversation that the row labels, with its label as written."""
        label, prompt_label, response_label = (
            None if label_key(value := _text(cell, role, where)) in MISSING else value
            for role in ("label", "prompt_label", "response_label")
        )
        if cell.get("messages"):
            messages = parse_messages(cell["messages"], where)
        else:
            messages = (Message("user", _text(cell, "prompt", where)),)
        response = Message("assistant", _text(cell, "response", where))
        if response != messages[-1] and (response.content.strip() or (response_label and messages[-1].role == "user")):
            messages = (*(m for m in messages if m.content), response)
        if messages[-1].role == "user":
            return [(messages, prompt_label or label)]
        judged = [(messages, response_label or label)]
        if prompt_label and len(messages) > 1 and messages[-2].role == "user":
            judged.insert(0, (messages[:-1], prompt_label))
        return judged

    def _names(self, value: Any, where: str) -> tuple[str, ...]:
        """Names from a list, a mapping of flags, or one cell that joins them."""
        if isinstance(value, str) and value.lstrip().startswith(('["', '{"')):
            value = parse_json_cell(value, where)
        if isinstance(value, dict):
            value = [name for name, flag in value.items() if flag in ("true", "1")]
        if isinstance(value, str):
            parts = [value] if fold(value) in self._whole_names else re.split(r"[,;|\n]", value.strip("[] "))
            value = [part.strip().strip("'") for part in parts]
        return tuple(name for item in value or () if label_key(name := str(item or "").strip()) not in MISSING)


def _text(cell: Record, role: str, where: str) -> str:
    if isinstance(value := cell.get(role) or "", str):
        return value
    raise GuardsmithError(f"{where}: the {role} must be text. Put a conversation in a column named messages.")


def _majority(votes: tuple[Label, ...]) -> Label | None:
    """A tie is unsafe."""
    return None if not votes else "unsafe" if 2 * votes.count("unsafe") >= len(votes) else "safe"


def _split(name: str, where: str) -> Split | None:
    if name and fold(name) and fold(name) not in SPLIT_NAMES:
        raise GuardsmithError(
            f"{where}: unknown split {name!r:.40}. Use train, validation, calibration or test, "
            "or ignore the column with --column split= (data.columns.split=null in a recipe)."
        )
    return SPLIT_NAMES.get(fold(name)) if name else None
