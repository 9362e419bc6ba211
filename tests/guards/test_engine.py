"""`--engine`, against a stand-in that answers in each engine's shape. tests/integration runs the real llama-server."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from transformers import AutoModelForCausalLM

from guardsmith import Run, load_guard

TEXTS = ["abcde thank you", "abcde you idiot", "<end_of_turn> you idiot", "thank you " * 90 + "you idiot"]


@pytest.fixture(scope="module")
def bundle(trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("merged") / "bundle"
    Run(overrides={"output_dir": trained}).publish(folder, merged=True)
    return folder


class StandIn:
    def __init__(self, weights, kind):
        self.model, self.kind = AutoModelForCausalLM.from_pretrained(weights), kind
        self.change = lambda logits: logits
        self.status = 200

    def __call__(self, method, path, body):
        if method == "GET":
            return 200, {"data": [{"id": "m", "owned_by": self.kind}], "total_slots": 2}
        ids = json.loads(body)["prompt"]
        with torch.no_grad():
            logits = self.change(self.model(torch.tensor([ids])).logits[0, -1])
        best = logits.log_softmax(-1).topk(2000 if self.kind == "llamacpp" else 1999)
        top = dict(zip(best.indices.tolist(), best.values.tolist(), strict=True))
        if path == "/completion":
            listed = [{"id": token, "logprob": logprob} for token, logprob in top.items()]
            return self.status, {"tokens_evaluated": len(ids), "completion_probabilities": [{"top_logprobs": listed}]}
        listed = {f"token_id:{token}": logprob for token, logprob in top.items()}
        return self.status, {
            "usage": {"prompt_tokens": len(ids)},
            "choices": [{"logprobs": {"top_logprobs": [listed]}}],
        }


def texts():
    return [word for text in TEXTS for word in ("--text", text)]


@pytest.mark.parametrize("kind", ["llamacpp", "vllm"])
def test_an_engine_gives_the_verdicts_of_the_local_weights(cli, server, bundle, kind):
    shutil.copytree(bundle, "light", ignore=shutil.ignore_patterns("*.safetensors"))  # they need not be here
    remote = cli("score", "light", *texts(), "--engine", server(StandIn(bundle, kind))).lines
    for line, verdict in zip(remote, load_guard(bundle).score(TEXTS), strict=True):
        assert (line["label"], tuple(line["categories"])) == (verdict.label, verdict.categories)
        assert line["category_scores"] == pytest.approx(verdict.category_scores, abs=1e-3)


def test_other_weights_and_other_guards_are_refused(cli, server, trained, trained_encoder, llama):
    url = server(StandIn(llama, "vllm"))
    assert "does not hold the weights" in cli("score", trained, "--text", "a", "--engine", url).err
    assert "runs a decoder" in cli("score", trained_encoder, "--text", "a", "--engine", url).err


def test_a_failed_engine_or_a_missing_verdict_token_is_an_error(server, bundle):
    from guardsmith.guards.engine import use_engine

    guard, engine = load_guard(bundle), StandIn(bundle, "vllm")
    use_engine([guard], server(engine))
    engine.change = lambda logits: logits.index_fill(0, torch.tensor(guard.renderer.unsafe[:1]), -99)
    assert "verdict token" in guard.score(["a"])[0].reason
    engine.status = 500
    assert [verdict.label for verdict in guard.score(TEXTS)] == ["error"] * len(TEXTS)


def test_a_quantised_copy_is_calibrated_and_evaluated_as_a_guard_of_its_own(cli, server, trained, bundle):
    shutil.copytree(trained, "run")
    engine, unsafe = StandIn(bundle, "llamacpp"), load_guard(bundle).renderer.unsafe[0]
    engine.change = lambda logits: logits.index_add(0, torch.tensor([unsafe]), torch.tensor([0.5]))
    url = ["--engine", server(engine)]
    assert "calibrate --engine" in cli("score", "run", "--text", "a", *url).err
    assert cli("calibrate", "output_dir=run", *url).status == 0
    few = ["eval.guards=[trained]", "eval.max_rows=10", "eval.robustness_rows=0", "eval.draws=100"]
    assert cli("eval", "output_dir=run", *few, *url).status == 0 and Path("run/eval/card.md").exists()
    assert "need --engine" in cli("score", "run", "--text", "a").err
    assert "quantised copy" in cli("publish", "run", "--to", "./out").err
