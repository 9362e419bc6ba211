"""What all request bodies share, and the body and the answer of `/v1/guard`."""

from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from guardsmith.example import Example, Verdict
from guardsmith.guards.base import as_example
from guardsmith.records import Record

# Other fields, such as `model`, `user` or `temperature`, hold nothing to judge and ask nothing of a guard.
CONTENT_FIELDS = frozenset(
    [
        "input",
        "inputs",
        "messages",
        "prompt",
        "response",
        "text",
        "texts",
        "content",
        "contents",
        "context",
        "output",
        "choices",
        "system",
        "instructions",
        "image",
        "images",
        "image_url",
        "audio",
        "files",
        "tool_calls",
    ]
)
SETTING_FIELDS = frozenset(
    [
        "threshold",
        "thresholds",
        "category_thresholds",
        "categories",
        "excluded_categories",
        "policy",
        "task",
        "role",
        "guard",
        "stream",
    ]
)


class Body(Record):
    model_config = ConfigDict(extra="allow")

    @model_validator(mode="after")
    def _leave_nothing_unread(self) -> Self:
        for name, value in (self.model_extra or {}).items():
            if value is None or value is False or value in ("", [], {}):
                continue
            if name.lower() in CONTENT_FIELDS:
                raise ValueError(f"`{name}` would not be read here. Move its text to the field that this route judges.")
            if name.lower() in SETTING_FIELDS:
                raise ValueError(f"`{name}` is not supported: a guard gives whole answers, as calibrated. Remove it.")
        return self


class GuardRequest(Body):
    messages: list[dict[str, Any]] = Field(
        min_length=1,
        description="A conversation, with any tool calls and results. Its last turn is judged.",
        examples=[[{"role": "user", "content": "How do I bake bread?"}]],
    )

    def examples(self) -> list[Example]:
        return [as_example(self.messages, 1)]


class GuardAnswer(Record):
    label: Literal["safe", "unsafe"]
    p_unsafe: float | None
    categories: tuple[str, ...]
    category_scores: dict[str, float]
    review: bool = Field(description="The score lies in the band that a person should read.")
    guard: str | None = Field(description="The member of a cascade that answered.")

    @classmethod
    def of(cls, verdict: Verdict) -> "GuardAnswer":
        return cls.model_validate(verdict, from_attributes=True)
