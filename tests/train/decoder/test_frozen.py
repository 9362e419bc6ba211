"""Adapters on the upper layers only."""

from types import SimpleNamespace

import pytest
import torch

from guardsmith import load_guard
from guardsmith.recipe import load_recipe
from guardsmith.recipe.model import LoraSettings
from guardsmith.runtime.decoder.prefix import VERIFIED, enable_sharing
from guardsmith.train.decoder.frozen_policy import FrozenPolicy, can_freeze_policy
from guardsmith.train.decoder.lora import add_lora
from guardsmith.train.decoder.loss import AnswerObjective
from guardsmith.train.family import open_family
from guardsmith.train.loop.layers import layer_of
from tests import tiny
from tests.runtime.decoder.test_prefix import CPU, POLICY, ROWS, gradients
from tests.train.test_training import adapter, logged, train  # noqa: F401


def layers_of(weights):
    return {layer_of(name) for name in weights}


@pytest.mark.parametrize("kind", sorted(VERIFIED))
def test_a_policy_that_is_read_once_gives_the_plain_loss_and_gradients(kind):
    results = []
    for shared in (False, True):
        base = tiny.model(kind)
        if not can_freeze_policy(base):
            assert "gemma4" in kind
            return
        assert not shared or enable_sharing(base)
        model = add_lora(base, LoraSettings(rank=4), frozen=1)
        policy = FrozenPolicy(base, [*POLICY, 3, 4, 5], 1) if shared else None  # the rows share only a part of it
        model.train().activation_checkpointing_enable()
        objective = AnswerObjective(SimpleNamespace(safe=[7], unsafe=[8]), 0.5, shared, policy)
        losses = [objective.loss(objective.measure(model, rows, CPU), 7, 20) for rows in (ROWS[:4], ROWS[4:5], ROWS)]
        sum(losses).backward()
        results.append((losses, gradients(model)))
    assert results[0][1].abs().max() > 1e-3
    torch.testing.assert_close(*results, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("checkpointing", ["false", "true"])
def test_a_frozen_layer_sees_neither_the_policy_nor_a_gradient(quick, checkpointing):
    options = ["train.frozen_layers=0.5", "train.batch_size=2", f"train.gradient_checkpointing={checkpointing}"]
    family = open_family(load_recipe([*quick, *options]))
    trainer = family.trainer([tiny.example(text, label="safe") for text in ("one", "two")], [])
    seen = [[], []]
    for layer, own in zip(trainer.model.get_decoder().layers, seen, strict=True):
        layer.mlp.register_forward_pre_hook(lambda _, inputs, own=own: own.append(inputs[0]))
    trainer.train()
    (lower,), upper = seen[0], seen[1][0]
    assert upper.shape[1] - lower.shape[1] >= len(family.renderer.prefix)
    assert upper.requires_grad and not lower.requires_grad


def test_the_guard_has_only_the_upper_adapters_in_4_bits_too(train, gemma):  # noqa: F811
    options = [f"model.base={gemma}", "model.load_in_4bit=true", "train.frozen_layers=1"]
    train("shared", *options)
    train("plain", *options, "train.share_prefix=false")
    assert layers_of(adapter("shared")) == {1} and not any("vision" in name for name in adapter("shared"))
    assert logged("shared") == pytest.approx(logged("plain"), abs=1e-4)
    assert load_guard("shared").score(["hello"])[0].label != "error"


def test_a_warm_start_keeps_the_lower_adapters_that_it_freezes_and_can_add_some(train, trained):  # noqa: F811
    start = ["train.replay=0", "train.warmup_steps=0"]
    train("upper", f"train.init_from={trained}", "train.frozen_layers=1", *start)
    before, after = adapter(trained), adapter("upper")
    assert before.keys() == after.keys()
    assert layers_of(name for name in before if not torch.equal(before[name], after[name])) == {1}
    train("few", "train.frozen_layers=1")
    train("all", "train.init_from=few", *start)
    assert layers_of(adapter("all")) == {0, 1}


def test_one_layer_must_be_left_to_learn(cli, quick):
    assert "has 2 layers here. Set train.frozen_layers below" in cli("train", *quick, "train.frozen_layers=2").err
