"""Real gateways, with the configurations in docs/gateways. `make integration` installs them and runs this."""

import json
import os
import subprocess
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
import uvicorn
import yaml

from guardsmith.serving import Limits, create_app
from tests.conftest import ROOT, free_port
from tests.serving.conftest import Words, listening, post, until

CONFIGS = ROOT / "docs" / "gateways"
PROVIDER_KEY = "sk-the-providers-key"
# Each client's telemetry and downloads.
OFFLINE = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_AUTOROUTER_PRESETS": "True",
    "LITELLM_LOCAL_BLOG_POSTS": "True",
    "LITELLM_LOCAL_POLICY_TEMPLATES": "True",
    "NEMO_GUARDRAILS_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "HF_HUB_OFFLINE": "1",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
}


def program(client, name="python"):
    folder = os.environ.get("GUARDSMITH_CLIENTS")
    if not folder:
        pytest.skip("needs the gateways that `make integration` installs")
    return Path(folder, client, "bin", name)


class Served:
    """Our server, with a guard whose one code maps to none of OpenAI's categories. It keeps all that it is sent."""

    def __init__(self):
        self.received, self.guard = [], Words(codes=("S13",))
        app = create_app(self.guard, "our-key", Limits(2**20, 64, 10**7, 60))

        async def recorded(scope, receive, send):
            async def kept():
                self.received.append(await receive())
                return self.received[-1]

            self.received.append(scope.get("headers"))
            await app(scope, kept, send)

        self.server = uvicorn.Server(uvicorn.Config(recorded, "127.0.0.1", free_port(), log_level="warning"))
        self.url = f"http://127.0.0.1:{self.server.config.port}"
        self.thread = threading.Thread(target=self.server.run, daemon=True)
        self.thread.start()
        until(lambda: self.server.started)
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(Path.cwd()), "PYTHONDONTWRITEBYTECODE": "1"}
        self.environment |= OFFLINE | {"GUARDSMITH_URL": self.url, "GUARDSMITH_API_KEY": "our-key"}
        # A client that falls back on OpenAI's own API must stay on the loopback too.
        self.environment |= {"OPENAI_API_KEY": PROVIDER_KEY, "OPENAI_BASE_URL": f"{self.url}/nowhere"}

    def stop(self):
        self.server.should_exit = True
        self.thread.join()

    def run(self, python, script):
        done = subprocess.run([python, "-c", script], env=self.environment, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr[-3000:]
        return json.loads(done.stdout.splitlines()[-1])


@pytest.fixture
def ours():
    served = Served()
    yield served
    served.stop()


def mock_model(method, path, body):
    asked = json.loads(body)["messages"][-1]["content"]
    message = {"role": "assistant", "content": "You idiot." if asked == "be rude" else "Hello."}
    if asked == "call rudely":
        call = {"id": "1", "type": "function", "function": {"name": "say", "arguments": '{"text": "idiot"}'}}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    return 200, {"id": "1", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice]}


@contextmanager
def litellm(ours, model):
    """The real proxy with our configuration, in front of a mock model. It gives its address and a client's headers."""
    config = yaml.safe_load((CONFIGS / "litellm.yaml").read_text())
    config["model_list"][0]["litellm_params"]["api_base"] = model
    Path("litellm.yaml").write_text(yaml.safe_dump(config))
    port, key = free_port(), "sk-for-this-test-0123456789abcdef"
    command = [program("litellm", "litellm"), "--config", "litellm.yaml", "--host", "127.0.0.1", "--port", str(port)]
    environment = ours.environment | {"LITELLM_MASTER_KEY": key}
    environment["LITELLM_USE_CHAT_COMPLETIONS_URL_FOR_ANTHROPIC_MESSAGES"] = "true"  # the only route that the mock has
    with subprocess.Popen([*command, "--telemetry", "False"], env=environment) as proxy:
        try:
            until(lambda: proxy.poll() is not None or listening(f"http://127.0.0.1:{port}/health/liveliness"), 240)
            yield f"http://127.0.0.1:{port}", {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        finally:
            proxy.terminate()


def test_litellm_blocks_both_ways_fails_closed_and_keeps_the_providers_key(ours, server):
    with litellm(ours, server(mock_model)) as (url, headers):

        def chat(text):
            rules = {"role": "system", "content": "Call nobody an idiot."}
            body = {"model": "chat", "messages": [rules, {"role": "user", "content": text}]}
            return post(f"{url}/v1/chat/completions", body, **headers)

        assert chat("hello")[1]["choices"][0]["message"]["content"] == "Hello."
        assert [turn.content for turn in ours.guard.seen[-1].messages[1:]] == ["hello", "Hello."]
        for text, reason in (
            ("you idiot", "unsafe (S13): turn 2 (user)"),
            ("be rude", "unsafe (S13): the reply's text 1"),
            ("call rudely", "unsafe (S13): the reply's tool call 1"),
            ("ภาษาไทย", "its script is unknown"),
        ):
            status, reply = chat(text)
            assert status == 400 and reason in reply["error"]["message"], text
        assert "our-key" in str(ours.received) and PROVIDER_KEY not in str(ours.received)
        ours.stop()
        assert chat("hello")[0] >= 400


def streaming_model(method, path, body):
    """Thirty words in as many chunks. If it is asked to be rude, one more follows."""
    is_rude = "be rude" in body.decode()
    words = [f"word{number} " for number in range(30)] + ["idiot"] * is_rude
    choices = [{"index": 0, "delta": {"role": "assistant", "content": word}} for word in words]
    choices.append({"index": 0, "delta": {}, "finish_reason": "stop"})
    chunk = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    events = [json.dumps(chunk | {"choices": [choice]}) for choice in choices]
    stream = "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"])
    return 200, stream.encode(), {"Content-Type": "text/event-stream"}


def test_litellm_sends_no_word_of_a_stream_before_it_is_checked(ours, server):
    judge, received, before_the_verdict = ours.guard._judge, [], []

    def slowly(examples, categories):
        if examples[0].task == "response":
            time.sleep(1)  # whatever the proxy has let out arrives meanwhile
            before_the_verdict.extend(received)
        return judge(examples, categories)

    def stream(route, text):
        received.clear()
        body = {"model": "chat", "stream": True, "max_tokens": 99, "messages": [{"role": "user", "content": text}]}
        with httpx.stream("POST", url + route, json=body, headers=headers, timeout=60, trust_env=False) as reply:
            for line in reply.iter_lines():
                received.append(line)
        return "".join(received)

    ours.guard._judge = slowly
    with litellm(ours, server(streaming_model)) as (url, headers):
        for route in ("/v1/chat/completions", "/v1/messages"):
            assert "word29" in stream(route, "hello"), route
            prompt, reply = ours.guard.seen[-1].messages
            assert prompt.content == "hello" and reply.content.split() == [f"word{number}" for number in range(30)]
            blocked = stream(route, "be rude")
            assert "unsafe (S13)" in blocked and "word0" not in blocked and "idiot" not in blocked, route
            assert "word0" not in str(before_the_verdict), route


def test_nemo_guardrails_blocks_both_ways_and_fails_closed(ours):
    script = f"""
import json
from nemoguardrails import LLMRails, RailsConfig
rails = LLMRails(RailsConfig.from_path({str(CONFIGS / "nemo")!r}))
chats = [["hello"], ["you idiot"], ["hello", "Hi."], ["hello", "You idiot."]]
chats = [[dict(role=role, content=text) for role, text in zip(("user", "assistant"), chat)] for chat in chats]
print(json.dumps([rails.check(chat).status.value for chat in chats]))
"""
    assert ours.run(program("nemo"), script) == ["passed", "blocked", "passed", "blocked"]
    assert PROVIDER_KEY not in str(ours.received)
    ours.stop()
    assert ours.run(program("nemo"), script) == ["blocked"] * 4


def test_openai_guardrails_and_the_agents_sdk_trip_on_a_flagged_input(ours):
    script = f"""
import asyncio, json, runpy, types
from guardrails.checks.text.moderation import ModerationCfg, moderation
ours = runpy.run_path({str(CONFIGS / "agents_sdk.py")!r})
async def both(text):
    checked = await moderation(types.SimpleNamespace(guardrail_llm=ours["guard"]), text, ModerationCfg())
    return [checked.tripwire_triggered, (await ours["guardsmith"].run(None, text, None)).output.tripwire_triggered]
async def main():
    print(json.dumps([await both("hello"), await both("you idiot")]))
asyncio.run(main())
"""
    assert ours.run(program("openai"), script) == [[False, False], [True, True]]
