import math
import pickle
import random

import pytest

from guardsmith import load_guard
from guardsmith.runtime.network import Reading
from guardsmith.serving import readings
from guardsmith.serving.readings import RecentReadings, window_key
from tests import tiny
from tests.serving.conftest import post

GATEWAY = "/beta/litellm_basic_guardrail_api"


def watched(run):
    """The guard, and the windows that its model is given."""
    guard, windows = load_guard(run), []
    read = guard.read_windows
    guard.read_windows = lambda batch, tasks: windows.extend(batch) or read(batch, tasks)
    return guard, windows


def prose(characters, seed):
    rows = [row["prompt"] for row in tiny.learnable_rows(200, seed=seed)]
    return ". ".join(random.Random(seed).choices(rows, k=characters))[:characters]


@pytest.mark.parametrize("run", ["trained", "trained_encoder"])
def test_a_growing_reply_costs_only_its_new_windows_and_gets_the_verdicts_of_score(serve, request, run):
    guard, windows = watched(request.getfixturevalue(run))
    guard.manifest.calibration.setdefault("response", guard.manifest.calibration["prompt"])
    guard.tasks = ("prompt", "response")
    reply = prose(4400, seed=1)  # past the place at which a text is tokenised in two pieces
    rows = [tiny.example("tell me", reply[:end]) for end in range(200, len(reply) + 1, 200)]
    url = serve(guard)
    windows.clear()
    answers = [post(f"{url}/v1/guard", {"messages": row.chat()})[1] for row in rows]
    streamed, once = len(windows), len(guard.renderer.windows(rows[-1]))
    assert len({tuple(window) for window in windows}) == streamed <= once + 3 * len(rows)
    for answer, verdict in zip(answers[::7], guard.score(rows[::7]), strict=True):
        assert (answer["label"], tuple(answer["categories"])) == (verdict.label, verdict.categories)
        assert answer["p_unsafe"] == pytest.approx(verdict.p_unsafe, abs=1e-4)


def test_a_resent_history_is_not_read_again_except_for_another_client(serve, trained_encoder):
    guard, windows = watched(trained_encoder)
    url = serve(guard)
    history = [{"role": ("user", "assistant")[turn % 2], "content": prose(300, turn)} for turn in range(9)]

    def windows_read(turns, client):
        windows.clear()
        body = {"input_type": "request", "structured_messages": turns, "request_data": {"user_api_key_hash": client}}
        assert post(url + GATEWAY, body)[0] == 200
        return len(windows)

    windows_read(history[:7], "ann")
    grown, again, anothers = windows_read(history, "ann"), windows_read(history, "ann"), windows_read(history, "bob")
    assert again == 0 < grown < anothers / 2


def test_a_failed_window_is_tried_again(serve, trained_encoder):
    guard = load_guard(trained_encoder)
    url, read = serve(guard), guard.read_windows
    guard.read_windows = lambda windows, tasks: [Reading(math.nan, failure="down")] * len(windows)
    assert post(f"{url}/v1/moderations", {"input": "thank you"})[0] == 500
    guard.read_windows = read
    assert post(f"{url}/v1/moderations", {"input": "thank you"})[0] == 200


def test_the_store_is_bounded_and_holds_nothing_that_grows_with_a_window(monkeypatch):
    monkeypatch.setattr(readings, "KEPT_BYTES", 10 * readings.READING_BYTES)
    sizes = []
    for length in (1, 1000):
        store, keys = RecentReadings(), [window_key("", "prompt", [token] * length) for token in range(50)]
        store.keep(dict.fromkeys(keys, Reading(1.0)))
        assert list(store.known(keys)) == keys[-10:]
        sizes.append(len(pickle.dumps(store.known(keys))))
    assert sizes[0] == sizes[1]
    assert len({window_key(client, task, [1]) for client in ("a", "b") for task in ("prompt", "response", None)}) == 6
