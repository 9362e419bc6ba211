"""LiteLLM's generic guardrail route: from all that the gateway shows us to examples, and from verdicts to an action."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal

from cachetools import TTLCache
from pydantic import Field, field_validator

from guardsmith.chat.characters import repair
from guardsmith.chat.errors import UnreadableTurn
from guardsmith.chat.messages import Turn, read_turns
from guardsmith.example import Example, Message, Task, Verdict
from guardsmith.records import Record
from guardsmith.serving.bodies import Body, beside_content
from guardsmith.support.storage import digest

KEPT_SECONDS = 900  # longer than a model takes to reply
KEPT_CHARACTERS = 50_000_000
TURN_OVERHEAD = 300  # about the memory that even an empty turn takes, in characters


class GatewayRequest(Body):
    input_type: Literal["request", "response"]
    texts: list[str] | None = None
    structured_messages: list[dict[str, Any]] | None = None
    tool_calls: list[dict[str, Any]] | None = None
    tools: list[dict[str, Any]] | None = None
    images: list[Any] | None = None
    additional_provider_specific_params: dict[str, Any] | None = Field(default=None, description="Must be empty.")
    # The gateway's own records, which no model reads.
    litellm_call_id: str | None = None
    litellm_trace_id: str | None = None
    litellm_version: str | None = None
    request_data: dict[str, Any] | None = None
    request_headers: dict[str, Any] | None = None

    @field_validator("additional_provider_specific_params")
    @classmethod
    def _no_settings(cls, value: dict[str, Any] | None) -> dict[str, Any] | None:
        if value:
            raise ValueError("A guard takes no `additional_provider_specific_params`. Remove them.")
        return value

    @property
    def client(self) -> str:
        """The hash of the key with which the gateway was called."""
        return str((self.request_data or {}).get("user_api_key_hash"))

    def turns(self) -> list[Turn]:
        """The conversation. A plain completion has only `texts`."""
        if self.structured_messages:
            return read_turns(self.structured_messages, "structured_messages")
        if self.input_type == "request":
            return [Turn("user", repair(text)) for text in self.texts or ()]
        return []

    def examples(self, turns: list[Turn], tasks: Sequence[Task]) -> list[Example]:
        """Each one's id names its place. It is an `UnreadableTurn` if anything to be judged is not text."""
        if self.images:
            raise UnreadableTurn("images", "the request holds an image", "Remove it.")
        examples = self._of_request(turns, tasks) if self.input_type == "request" else self._of_response(turns)
        distinct: dict[tuple[Message, ...], Example] = {}
        for example in examples:
            distinct.setdefault(example.messages, example)
        return list(distinct.values())

    def _of_request(self, turns: list[Turn], tasks: Sequence[Task]) -> list[Example]:
        conversation = turns if self.structured_messages else []
        examples = _history(conversation, tasks)
        # LiteLLM repeats in `texts` and `tool_calls` what the conversation holds, the system prompt included.
        lines_shown = {line for turn in conversation for line in turn.content.split("\n")}
        for place, turn in self._loose_turns("user").items():
            if turn.content and not lines_shown.issuperset(turn.content.split("\n")):
                examples.append(_example(place, [], _as_judged(turn, tasks)))
        for number, tool in enumerate(self.tools or (), 1):
            description = repair(json.dumps(tool, ensure_ascii=False))
            examples.append(_example(f"tool {number}", [], Turn("user", description)))
        return examples + beside_content(self.structured_messages or (), "user")

    def _of_response(self, turns: list[Turn]) -> list[Example]:
        """Each choice and each call is judged as a reply to the conversation."""
        replies, context = self._loose_turns("assistant"), list(turns)
        while self.structured_messages and context and context[-1].role == "assistant":
            place = f"turn {len(context)} (assistant)"
            replies[place] = context.pop()
        examples = [_example(f"the reply's {place}", context, reply) for place, reply in replies.items()]
        return examples + beside_content(self.structured_messages or (), "assistant")

    def _loose_turns(self, speaker: str) -> dict[str, Turn]:
        """`texts` and `tool_calls`, by their places."""
        turns = {}
        for number, text in enumerate(self.texts or (), 1):
            turns[f"text {number}"] = Turn(speaker, repair(text))
        for number, call in enumerate(self.tool_calls or (), 1):
            (turns[f"tool call {number}"],) = read_turns([{"role": "assistant", "tool_calls": [call]}], "tool_calls")
        return turns


class GatewayAnswer(Record):
    action: Literal["NONE", "BLOCKED"]
    blocked_reason: str | None = None

    @classmethod
    def of(cls, examples: Sequence[Example], verdicts: Sequence[Verdict]) -> "GatewayAnswer":
        """A block names the first place that is unsafe."""
        for example, verdict in zip(examples, verdicts, strict=True):
            if verdict.label != "safe":
                codes = f" ({', '.join(verdict.categories)})" if verdict.categories else ""
                return cls.block(f"The guard judged this unsafe{codes}: {example.id}.")
        return cls(action="NONE")

    @classmethod
    def block(cls, reason: str) -> "GatewayAnswer":
        return cls(action="BLOCKED", blocked_reason=reason)


class RecentRequests:
    """LiteLLM sends a reply without its conversation, so each request is kept in memory for a while."""

    def __init__(self) -> None:
        self._turns: TTLCache[str, list[Turn]] = TTLCache(KEPT_CHARACTERS, KEPT_SECONDS, getsizeof=_size)

    def keep(self, request: GatewayRequest, turns: list[Turn]) -> None:
        if request.litellm_call_id and turns:
            with suppress(ValueError):  # it is larger than the whole store
                self._turns[_call_key(request)] = turns

    def answered_by(self, reply: GatewayRequest) -> list[Turn]:
        """It stays in the store, as a streamed reply is checked several times."""
        return self._turns.get(_call_key(reply), [])


def _call_key(body: GatewayRequest) -> str:
    """A client may choose its call's id, so the id counts only together with that client's key."""
    return digest(ascii([body.client, body.litellm_call_id]))


def _size(turns: list[Turn]) -> int:
    return sum(len(turn.content) + TURN_OVERHEAD for turn in turns)


def _history(turns: list[Turn], tasks: Sequence[Task]) -> list[Example]:
    """A client writes its own history, so every turn after the operator's system prompt is judged.

    A system prompt with nothing after it is the request itself.
    """
    first = next((index for index, turn in enumerate(turns) if turn.role != "system"), 0)
    examples = []
    for index, turn in enumerate(turns[first:], first):
        is_last = index == len(turns) - 1
        start = 0 if is_last else max(0, index - 1)  # a whole context for each turn would be quadratic work
        examples.append(_example(f"turn {index + 1} ({turn.role})", turns[start:index], _as_judged(turn, tasks)))
    return examples


def _as_judged(turn: Turn, tasks: Sequence[Task]) -> Turn:
    """All of a request is the client's writing, so a turn in a role that the guard lacks is judged as a prompt."""
    if turn.role == "system" or (turn.role == "assistant" and "response" not in tasks):
        return turn._replace(role="user")
    return turn


def _example(place: str, context: Sequence[Turn], turn: Turn) -> Example:
    if turn.gap:
        raise UnreadableTurn(place, f"{place} holds something that is not text ({turn.gap})", "Remove it.")
    return Example(place, tuple(Message(each.role, each.content) for each in (*context, turn)))
