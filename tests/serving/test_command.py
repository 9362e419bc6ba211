import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.conftest import free_port
from tests.serving.conftest import listening, metric, post, until

SLOW = "import time\ndef judge(chats):\n    time.sleep(1)\n    return [0.9] * len(chats)\n"


def test_sigterm_finishes_what_was_accepted():
    Path("slow.py").write_text(SLOW)
    url = f"http://127.0.0.1:{free_port()}"
    command = [sys.executable, "-m", "guardsmith", "serve", "python:slow.py:judge", "--port", url.rpartition(":")[2]]
    with subprocess.Popen(command, env=os.environ | {"GUARDSMITH_API_KEY": ""}) as server:
        try:
            until(lambda: listening(f"{url}/health"))
            with ThreadPoolExecutor() as clients:
                answer = clients.submit(post, f"{url}/v1/moderations", {"input": "a"})
                until(lambda: metric(url, "guardsmith_queued_tokens"))
                server.terminate()
            assert answer.result()[0] == 200
            server.wait(30)
        finally:
            server.kill()


def test_an_unknown_default_category_is_refused(cli):
    Path("slow.py").write_text(SLOW)
    assert "Did you mean 'hate'" in cli("serve", "python:slow.py:judge", "--default-category", "hat").err
