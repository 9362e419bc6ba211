import gc
import json
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import pytest
import torch
from hypothesis import settings

from guardsmith.runtime import hub

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

from guardsmith.cli import main
from guardsmith.support.downloads import download, require_address
from tests import tiny

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


frozen_modules = 0


def freeze_new_imports():
    """Training and unloading collect garbage, which would walk every imported library each time."""
    global frozen_modules
    if len(sys.modules) > frozen_modules + 100:
        gc.collect()
        gc.freeze()
        frozen_modules = len(sys.modules)


def pytest_runtest_call():
    freeze_new_imports()


def pytest_collection_finish():
    freeze_new_imports()


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def lines(self):
        assert self.status == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        capsys.readouterr()
        freeze_new_imports()
        with pytest.raises(SystemExit) as stopped:
            main(list(map(str, arguments)))
        return Ran(stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("guardsmith.support.downloads.cache_folder", lambda: tmp_path / "downloads")
    monkeypatch.setattr("guardsmith.data_prep.sources.fetch.download", on_loopback(download))
    monkeypatch.setattr("guardsmith.data_prep.sources.fetch.require_address", on_loopback(require_address))


def on_loopback(fetch):
    def checked(url, *more):
        assert url.startswith("http://127.0.0.1:"), f"a test would download {url}"
        return fetch(url, *more)

    return checked


@pytest.fixture(autouse=True)
def blank_plots(request, monkeypatch):
    """Drawing takes half the time of a tiny run. The session's finished runs draw too."""
    if request.node.get_closest_marker("draws"):
        return
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda figure, file, **options: file.write("<svg/>"))


@pytest.fixture(scope="session")
def shared_data():
    if not (folder := ROOT.parent / "shared" / "data").is_dir():
        pytest.skip("needs local copies of the public datasets in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def smollm():
    from guardsmith import GuardsmithError
    from guardsmith.recipe.model import ModelSettings

    try:
        return hub.pin(ModelSettings(base=SMOLLM))
    except GuardsmithError:
        pytest.skip(f"cannot download {SMOLLM}")


@pytest.fixture(scope="session")
def real_gemma():
    if not (folder := os.environ.get("GUARDSMITH_GEMMA")):
        pytest.skip("needs GUARDSMITH_GEMMA to name a folder with Gemma 3 270M")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def llama(tmp_path_factory):
    return tiny.save(tmp_path_factory.mktemp("llama"), "llama")


@pytest.fixture(scope="session")
def gemma(tmp_path_factory):
    return tiny.save(tmp_path_factory.mktemp("gemma"), "gemma3")


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    return tiny.write_rows(tmp_path_factory.mktemp("rows") / "rows.csv", tiny.learnable_rows(500))


@pytest.fixture(scope="session")
def quick(llama, labelled):
    """The arguments of a small run. Later ones override them."""
    return [
        "recipe=demo",
        f"model.base={llama}",
        f"data.sources=[{labelled}]",
        "data.splits.calibration=0.15",
        "train.max_steps=4",
        "train.learning_rate=1e-3",
        "train.frozen_layers=0",
        "train.context=0.1",
        "train.validate_every=20",
        "train.cpu_precision=fp32",  # the same on every machine
        "eval.draws=200",
        "eval.robustness_rows=4",
    ]


@pytest.fixture(scope="session")
def trained(quick, tmp_path_factory):
    """A finished, evaluated run. Tests that change it work on a copy."""
    run = tmp_path_factory.mktemp("trained") / "run"
    with pytest.raises(SystemExit, match="0"):
        main(["demo", *quick, f"output_dir={run}", "train.max_steps=60", "train.learning_rate=1e-2"])
    return run


@pytest.fixture(scope="session")
def bert(tmp_path_factory):
    return tiny.save_encoder(tmp_path_factory.mktemp("bert"), "bert")


@pytest.fixture(scope="session")
def quick_encoder(bert, labelled):
    return [
        "recipe=gguard-fast",
        f"model.base={bert}",
        f"data.sources=[{labelled}]",
        "data.splits={validation: 0.05, calibration: 0.2, test: 0.2}",
        "train.max_steps=4",
        "train.learning_rate=3e-3",
        "train.freeze_embeddings=false",
        "train.cpu_precision=fp32",  # the same on every machine
        "eval.benchmarks=[test]",
        "eval.draws=200",
        "eval.robustness_rows=4",
    ]


@pytest.fixture(scope="session")
def trained_encoder(quick_encoder, tmp_path_factory):
    """A finished, evaluated run. Tests that change it work on a copy."""
    run = tmp_path_factory.mktemp("encoder") / "run"
    with pytest.raises(SystemExit, match="0"):
        main(["demo", *quick_encoder, f"output_dir={run}", "train.max_steps=100"])
    return run


@pytest.fixture
def server():
    """Start a loopback server. `answer(method, path, body)` gives the status, the body and optionally headers."""
    started = []

    def start(answer):
        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, reply, *headers = answer(self.command, self.path, body)
                reply = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
                self.send_response(status)
                for name, value in {
                    "Content-Type": "application/json",
                    "Content-Length": len(reply),
                    **dict(*headers),
                }.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(b"" if self.command == "HEAD" else reply)

            do_GET = do_POST = do_PUT = do_HEAD = respond

            def log_message(self, *_):
                pass

        started.append(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=started[-1].serve_forever, args=(0.02,), daemon=True).start()
        return f"http://127.0.0.1:{started[-1].server_port}"

    yield start
    for each in started:
        each.shutdown()
        each.server_close()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def launch(*arguments, config=None):
    """`accelerate launch` on the CPU, with a bundled configuration or with none."""
    options = []
    if config:
        options = [
            "--config_file",
            ROOT / "recipes" / "accelerate" / f"{config}.yaml",
            "--main_process_ip",
            "127.0.0.1",
        ]
        options += ["--main_process_port", free_port()]
    path = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": "lo", "PATH": path}
    command = list(map(str, [BIN / "accelerate", "launch", *options, *arguments]))
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr[-4000:]
    return done


def forked(arguments, before=lambda: None):
    """A command in a process of its own, without the seconds that importing torch again would take."""
    child = os.fork()
    if child == 0:
        status = 70
        try:
            torch.set_num_threads(1)
            before()
            main(arguments)
        except SystemExit as stopped:
            status = stopped.code
        finally:
            os._exit(status)
    return child


def status_of(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
