"""A program written against a release keeps working."""

import importlib
import inspect
import json
from pathlib import Path

import pytest

import guardsmith
from guardsmith.support.config import bundled
from tests.promises import surface

RELEASED = json.loads(Path(__file__).with_name("a04cab8.json").read_text())


@pytest.mark.parametrize("name", RELEASED["commands"])
def test_a_command_keeps_its_arguments_and_flags(name):
    then, now = RELEASED["commands"][name], surface.commands()[name]
    assert then["flags"].items() <= now["flags"].items()
    assert len(now["arguments"]) >= len(then["arguments"]) and sum(now["arguments"]) <= sum(then["arguments"])


def test_recipe_keys_keep_their_defaults():
    """Stored identities leave out what is at its default, so a changed default would change stored runs."""
    now = surface.recipe_keys()
    assert {key: now[key] for key in RELEASED["recipe keys"]} == RELEASED["recipe keys"]


def test_routes_and_bundled_names_stay():
    assert set(RELEASED["routes"]) <= set(surface.routes())
    for folder, names in RELEASED["bundled"].items():
        assert set(names) <= set(bundled(folder))


@pytest.mark.parametrize(
    "path", ["errors.GuardsmithError", "example.Verdict", "guards.load_guard", "guards.base.Guard"]
)
def test_a_public_name_is_still_where_it_was_defined(path):
    module, _, name = f"guardsmith.{path}".rpartition(".")
    assert getattr(importlib.import_module(module), name) is getattr(guardsmith, name)


def test_public_calls_keep_their_form():
    from guardsmith.cli import main  # which installed scripts name

    inspect.signature(main).bind()
    Path("mine.py").write_text(
        "from guardsmith import Verdict\ndef judge(rows): return [Verdict('unsafe', 0.9, ('S1',), None)] * len(rows)"
    )
    guard = guardsmith.load_guard(guard="python:mine.py:judge")
    (verdict,) = guard.score(conversations=[[{"role": "user", "content": "Hi"}]], categories=False)
    assert guard.name == "python:mine.py:judge"
    assert (verdict.label, verdict.p_unsafe, verdict.categories, verdict.reason) == ("unsafe", 0.9, ("S1",), None)
