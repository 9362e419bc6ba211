import pytest

from tests.serving.conftest import Scripted, Words, post

ROUTE = "/beta/litellm_basic_guardrail_api"
NULLS = dict.fromkeys(["texts", "images", "tools", "tool_calls", "structured_messages", "litellm_call_id"])


def chat(*texts):
    return [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(texts)]


def parts(word):
    call = {"id": "1", "type": "function", "function": {"name": "say", "arguments": f'{{"text": "{word}"}}'}}
    return [
        ("request", {"texts": ["hello", word]}),
        ("request", {"texts": ["hello", word], "structured_messages": chat("hello")}),
        ("request", {"structured_messages": chat(word, "No.", "Go on.")}),
        ("request", {"structured_messages": [{"role": "system", "content": word}, *chat("hello")]}),
        ("request", {"structured_messages": [*chat("hello"), {"role": "tool", "content": word}]}),
        ("request", {"tools": [{"type": "function", "function": {"name": "f", "description": word}}]}),
        ("request", {"tool_calls": [call]}),
        ("response", {"texts": ["hello", word]}),
        ("response", {"texts": [], "tool_calls": [call]}),
        ("response", {"structured_messages": chat("hello", word)}),
    ]


@pytest.mark.parametrize(("word", "action"), [("idiot", "BLOCKED"), ("friend", "NONE")])
def test_every_part_is_judged(serve, word, action):
    url = serve(Words()) + ROUTE
    for kind, fields in parts(word):
        assert post(url, NULLS | {"input_type": kind, "request_data": {}} | fields)[1]["action"] == action, fields


def test_a_reply_is_judged_once_as_a_reply_to_its_prompt(serve):
    guard = Words()
    post(serve(guard) + ROUTE, {"input_type": "response", "texts": ["b"], "structured_messages": chat("a", "b")})
    assert [example.chat() for example in guard.seen] == [chat("a", "b")]


def test_what_cannot_be_read_or_honoured_does_not_pass(serve):
    url, request = serve(Scripted()) + ROUTE, {"input_type": "request"}
    audio = [{"role": "user", "content": [{"type": "input_audio", "input_audio": {}}]}, *chat("a")]
    for fields in ({"images": ["abc"]}, {"structured_messages": audio}):
        assert "only text" in post(url, request | fields)[1]["blocked_reason"]
    assert post(url, request | {"texts": ["fail"]})[0] == 500
    assert post(url, request | {"additional_provider_specific_params": {"threshold": 1}})[0] == 400
    assert post(url, request) == (200, {"action": "NONE"})
