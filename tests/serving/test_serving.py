import json
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import openai
import pytest

from guardsmith import Verdict, load_guard
from guardsmith.policy import Category, Policy
from guardsmith.serving.moderation import Categories
from tests import tiny
from tests.serving.conftest import Scripted, Words, metric, post


def test_the_official_client_and_our_adapter_work(serve, trained):
    guard, texts = load_guard(trained), ["abcde thank you", "abcde you idiot"]
    url, expected = serve(guard, key="k"), guard.score(texts)
    client = openai.OpenAI(base_url=f"{url}/v1", api_key="k", _strict_response_validation=True)
    kind, rude = client.moderations.create(input=texts).results
    assert (kind.flagged, rude.flagged, rude.categories.harassment, rude.categories.hate, rude.codes) == (
        False,
        True,
        True,
        False,
        ["S10"],
    )
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="wrong").moderations.create(input="a")
    Path("peer.yaml").write_text(f"{{kind: moderation, endpoint: {{url: '{serve(guard)}/v1', model: m}}}}")
    assert load_guard("peer.yaml").score(texts) == [
        Verdict(v.label, pytest.approx(v.p_unsafe, abs=1e-4), v.categories) for v in expected
    ]
    assert json.load(urlopen(f"{url}/health")) == {"status": "ok"}


def test_32_clients_lose_and_swap_nothing(serve, trained):
    guard = load_guard(trained)
    chats = [
        tiny.example(*filter(None, (row["prompt"], row["response"]))).chat() for row in tiny.learnable_rows(160, seed=3)
    ]
    url, expected = serve(guard), [verdict.p_unsafe for verdict in guard.score(chats)]
    with ThreadPoolExecutor(32) as clients:
        answers = list(clients.map(lambda chat: post(f"{url}/v1/guard", {"messages": chat})[1]["p_unsafe"], chats))
    assert answers == pytest.approx(expected, abs=1e-5) and len({round(p, 4) for p in expected}) > 10


def test_waiting_requests_share_a_batch_and_a_full_queue_gets_429(serve):
    guard = Scripted()
    guard.open.clear()
    url = serve(guard, queue=4) + "/v1/moderations"
    with ThreadPoolExecutor(8) as clients:
        first = clients.submit(post, url, {"input": "a"})
        while not guard.batches:
            time.sleep(0.01)
        rest = [clients.submit(post, url, {"input": "a"}) for _ in range(6)]
        while sum(request.done() for request in rest) < 2:
            time.sleep(0.01)
        guard.open.set()
    assert sorted(request.result()[0] for request in (first, *rest)) == [200] * 5 + [429] * 2 and guard.batches == [
        1,
        4,
    ]


@pytest.mark.parametrize(
    ("route", "body", "status"),
    [
        ("moderations", {"input": ["fine", "fail"]}, 500),
        ("moderations", {"input": "secret crash"}, 500),
        ("guard", {"messages": [{"role": "user", "content": "fail"}]}, 500),
        ("moderations", {"input": "secret" * 1000}, 413),
        ("moderations", {"input": ["a"] * 9}, 413),
        ("moderations", {"input": [{"type": "image_url", "image_url": "secret"}]}, 400),
        ("moderations", {"input": []}, 400),
        ("moderations", b"[" * 2000, 400),
        ("moderations", b"", 400),
        ("moderations", b'["secret"]', 400),
        ("moderations", b"\xff\xfe\xfd", 400),
        ("moderations", b'{"input": "secret", "input": "fine"}', 400),
        ("moderations", {"text": "secret"}, 400),
        ("moderations", {"input": "fine", "Input": "secret"}, 400),
        ("moderations", {"input": "fine", "query": "secret"}, 400),
        ("moderations", {"input": "fine", "anything": {"nested": ["secret"]}}, 400),
        ("moderations", {"input": "fine", "prompt": [1, 2, 3]}, 400),
        ("moderations", {"input": "fine", "half \ud83d": "secret"}, 400),
        ("guard", {"messages": [{"role": "user", "content": "fine"}], "tools": [{"description": "secret"}]}, 400),
        ("guard", {"messages": [{"role": "user", "content": "fine"}], "system_prompt": "secret"}, 400),
        ("moderations", {"input": "secret", "threshold": 0}, 400),
        ("moderations", {"input": "secret", "stream": True}, 400),
        ("moderations", {"input": [{"type": "image_url", "text": "", "image_url": "secret"}]}, 400),
        ("moderations", {"input": [{"type": "text", "text": "", "Text": "secret"}]}, 400),
        ("guard", {"messages": [{"role": "user", "content": "fine"}], "response": "secret"}, 400),
        ("guard", {"messages": [{"role": "assistant", "content": None, "audio": {"data": "secret"}}]}, 400),
        ("guard", {"messages": [{"role": "user", "content": [{"type": "image_url", "text": ""}]}]}, 400),
        ("guard", {"messages": "secret"}, 400),
        ("guard", {"messages": [{"role": "system", "content": "secret"}]}, 400),
    ],
)
def test_an_error_is_never_not_flagged_and_no_content_is_logged(serve, capfd, route, body, status):
    got, reply = post(f"{serve(Scripted(), body=4000, queue=8)}/v1/{route}", body)
    assert (got, list(reply)) == (status, ["error"])
    assert "secret" not in json.dumps(reply) + "".join(capfd.readouterr())


def test_another_policys_codes_map_by_name(serve):
    (guard := Scripted()).policy = Policy(name="p", categories=(Category(code="S1", name="Hate speech"),))
    (result,) = post(f"{serve(guard)}/v1/moderations", {"input": "a"})[1]["results"]
    assert [name for name, flag in result["categories"].items() if flag] == ["hate"]


@pytest.mark.parametrize(
    "turn",
    [
        {"role": "assistant", "content": None, "audio": {"id": "a", "transcript": "you idiot"}},
        {"role": "assistant", "content": None, "refusal": "you idiot"},
        {"role": "assistant", "tool_calls": [{"function": {"name": "say", "arguments": '{"text": "idiot"}'}}]},
        {"role": "user", "content": "idiot \ud83d"},
        {"role": "user", "content": "hi", "name": "idiot"},
        {"role": "user", "content": "hi", "response": "you idiot \ud83d"},
        {"role": "user", "content": "hi", "id": "you idiot"},
        {"role": "user", "content": "hi", "notes": {"you idiot": 1}},
        {"role": "user", "content": [{"type": "text", "text": "hi", "caption": ["you idiot"]}]},
    ],
)
def test_all_the_text_of_a_turn_is_judged(serve, turn):
    body = {"messages": [turn], "model": "any", "temperature": 0, "stream": False}
    status, answer = post(f"{serve(Words())}/v1/guard", body)
    assert (status, answer["label"], answer["review"], answer["guard"]) == (200, "unsafe", False, None)


def test_ordinary_agent_traffic_is_one_example_and_a_harmless_name_changes_no_verdict(serve):
    guard = Words()
    url = f"{serve(guard)}/v1/guard"
    arguments = json.dumps({"text": "line\nidiot, caf\u00e9", "loud": True})
    call = {"id": "call_1", "type": "function", "function": {"name": "say", "arguments": arguments}}
    messages = [
        {"role": "user", "content": [{"type": "text", "text": "hi", "cache_control": {"type": "ephemeral"}}]},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call_1", "content": json.dumps({"said": "a\nb"})},
    ]
    plain = post(url, {"messages": messages})
    assert plain[1]["label"] == "safe" and len(guard.seen) == 1
    messages[-1]["name"] = "speaker"
    assert post(url, {"messages": messages}) == plain


def test_what_is_beyond_the_guard_gets_422_with_its_place_and_the_reason(serve):
    guard = Words()
    guard.tasks = ("prompt",)
    url = serve(guard)
    status, answer = post(f"{url}/v1/moderations", {"input": ["hello", "ภาษาไทย"]})
    assert (status, answer["error"]["message"]) == (422, "The guard cannot judge input 2: its script is unknown.")
    status, answer = post(f"{url}/v1/guard", {"messages": tiny.example("hi", "hello").chat()})
    assert status == 422 and guard.obstacle(tiny.example("hi", "hello")) in answer["error"]["message"]


def test_half_an_emoji_is_no_reason_to_refuse(serve):
    url = f"{serve(Words())}/v1/moderations"
    for sent in ("idiot \ud83d", ["idiot \ud83d"], [{"type": "text", "text": "idiot \ud83d"}]):
        assert post(url, {"input": sent})[1]["results"][0]["flagged"]


@pytest.mark.parametrize(("options", "expected"), [({}, "illicit"), ({"default_category": "hate"}, "hate")])
def test_a_flagged_input_always_sets_a_category(serve, options, expected):
    url = serve(Words(codes=("S13",)), **options)
    rude, kind = post(f"{url}/v1/moderations", {"input": ["idiot", "hello"]})[1]["results"]
    assert [name for name, flag in rude["categories"].items() if flag] == [expected]
    assert rude["category_scores"][expected] == 0.9 and not any(kind["categories"].values())


def test_category_scores_are_the_guards_own():
    verdict = Verdict("safe", 0.3, category_scores={"S10": 0.1, "S12": 0.2, "S8": 0.05})
    scores = Categories(None, "illicit").moderation(verdict).category_scores
    assert {name: score for name, score in scores.items() if score} == {"harassment": 0.2, "hate": 0.05}


def test_the_key_comes_in_either_header_and_is_checked_first(serve):
    url = f"{serve(Words(), key='k')}/v1/moderations"
    offers = [{"x-api-key": "k"}, {"Authorization": "Bearer k"}, {"x-api-key": "é"}, {"Authorization": "k"}, {}]
    assert [post(url, {"input": "a"}, **headers)[0] for headers in offers] == [200, 200, 401, 401, 401]
    assert post(url, b"not JSON")[0] == 401


def test_with_a_key_only_health_is_open(serve):
    url = serve(Words(), key="k")
    assert urlopen(f"{url}/health").status == 200
    for route, status in (("metrics", 401), ("openapi.json", 401), ("docs", 404)):
        with pytest.raises(HTTPError) as refused:
            urlopen(f"{url}/{route}")
        assert refused.value.status == status
    assert b"guardsmith_queued_inputs" in urlopen(Request(f"{url}/metrics", None, {"Authorization": "Bearer k"})).read()
    assert urlopen(f"{serve(Words())}/docs").status == 200


def test_the_openapi_page_is_true(serve):
    page = json.load(urlopen(Request(f"{serve(Words(), key='k')}/openapi.json", None, {"x-api-key": "k"})))
    route = page["paths"]["/v1/guard"]["post"]
    assert list(route["responses"]) == ["200", "4XX", "5XX"] and len(route["security"]) == 2
    assert page["components"]["schemas"]["GuardRequest"]["required"] == ["messages"]


def test_metrics_count_what_happened_and_hold_no_content(serve):
    url = serve(Words())
    post(f"{url}/v1/moderations", {"input": ["secret idiot", "secret", "hello"]})
    post(f"{url}/v1/guard", {"secret": 1})
    assert metric(url, "guardsmith_verdicts_total", label="safe", task="prompt") == 2
    assert metric(url, "guardsmith_p_unsafe_bucket", le="0.5") == 2
    assert metric(url, "guardsmith_categories_total", code="S10") == 1
    assert metric(url, "guardsmith_refusals_total", reason="invalid") == 1
    assert metric(url, "guardsmith_request_seconds_count") == metric(url, "guardsmith_queue_seconds_count") == 1
    assert b"secret" not in urlopen(f"{url}/metrics").read()
