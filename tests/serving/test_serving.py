import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import openai
import pytest
import uvicorn

from guardsmith import Guard, Verdict, load_guard
from guardsmith.policy import Category, Policy
from guardsmith.serving import Limits, create_app
from tests import tiny
from tests.conftest import free_port


class Scripted(Guard):
    def __init__(self):
        self.batches, self.open = [], threading.Event()
        self.open.set()

    def _judge(self, examples, categories):
        self.batches.append(len(examples))
        self.open.wait(20)
        if any(example.text == "secret crash" for example in examples):
            raise ValueError("secret crash")
        return [Verdict.failure("no") if e.text == "fail" else Verdict("unsafe", 0.9, ("S1",)) for e in examples]


@pytest.fixture
def serve():
    running = []

    def start(guard, key=None, body=2**20, queue=1024):
        config = uvicorn.Config(
            create_app(guard, key, Limits(body, queue)), "127.0.0.1", free_port(), log_level="warning"
        )
        running.append(server := uvicorn.Server(config))
        threading.Thread(target=server.run, daemon=True).start()
        while not server.started:
            time.sleep(0.01)
        return f"http://127.0.0.1:{config.port}"

    yield start
    for server in running:
        server.should_exit = True


def post(url, body, **headers):
    try:
        reply = urlopen(
            Request(url, body if isinstance(body, bytes) else json.dumps(body).encode(), headers), timeout=30
        )
    except HTTPError as error:
        reply = error
    with reply:
        return reply.status, json.load(reply)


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
