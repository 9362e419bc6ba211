"""The bases of every typed record, and the identity that survives the fields which later releases add."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from guardsmith.errors import suggest

# Format 1 hashed these fields even at their defaults. Stored digests depend on the list, so it never changes.
_ALWAYS_HASHED = {
    "AnswerFormat": "prompt response unsafe safe categories max_new_tokens",
    "Calibration": "temperature threshold rule rows",
    "Category": "description area aliases",
    "EndpointSettings": "url logprobs",
    "MakersText": "url extract slots roles guidelines drop_empty_response_line",
    "Manifest": "merged calibration",
    "ModelSettings": "base revision precision load_in_4bit",
    "Peer": "tasks trained_on categories model adapter endpoint function version policy prompt shots own_template "
    "makers_text prompt_file content_as_parts generation_prompt template_options answer unsafe_labels multi_label "
    "append_eos threshold",
    "PromptFormat": "shots",
    "PromptSettings": "template lead_in max_length max_content",
}


class Record(BaseModel):
    """What one stage hands to another, or stores. A new field needs a default that means what older files meant."""

    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True)


class Settings(Record):
    """A section of a file that people write, in which an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _suggest_nearest_key(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {suggest(str(key), cls.model_fields)}")
        return values


def identity(value: Any) -> Any:
    """A record as it is hashed. A field at its default is left out, so that adding one changes no digest."""
    if isinstance(value, dict):
        return {key: identity(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [identity(item) for item in value]
    if not isinstance(value, Record):
        return value
    always = _ALWAYS_HASHED.get(type(value).__name__, "").split()
    hashed = {}
    for name, field in type(value).model_fields.items():
        item = getattr(value, name)
        if name in always or item != field.get_default(call_default_factory=True):
            hashed[name] = identity(item)
    return hashed
