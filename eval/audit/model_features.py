"""The features that need a model: perplexity, self-coherence and reply-prompt similarity."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from transformers import AutoModel, AutoModelForCausalLM

from guardsmith.recipe.model import ModelSettings
from guardsmith.runtime import hub, models
from guardsmith.runtime.batching import by_token_budget
from guardsmith.support.console import progress

MAX_TOKENS = 256  # of each text


@torch.inference_mode()
def log_perplexity(responses: "pd.Series[str]", model: str) -> "pd.Series[float]":
    """The mean token loss. Perplexity itself has so long a tail that a few texts would decide a correlation."""
    values: dict[str, float] = {}
    for texts, ids, mask, output in _run(responses.unique().tolist(), model, AutoModelForCausalLM):
        losses = torch.nn.functional.cross_entropy(output.logits[:, :-1].float().mT, ids[:, 1:], reduction="none")
        predicted = mask[:, 1:]  # every real token but the first
        mean_losses = (losses * predicted).sum(1) / predicted.sum(1)
        values.update(zip(texts, mean_losses.tolist(), strict=True))
    return responses.map(values).astype(float)


@torch.inference_mode()
def similarities(frame: pd.DataFrame, model: str) -> pd.DataFrame:
    """Cosines of mean-pooled embeddings: of neighbouring sentences, and of the response and its prompt."""
    sentences = {text: re.split(r"(?<=[.!?])\s+|\n+", text.strip()) for text in frame["response"].unique()}
    wanted = dict.fromkeys([*frame["prompt"], *sentences, *(s for parts in sentences.values() for s in parts)])
    vectors: dict[str, Any] = {}
    for texts, _, mask, output in _run(list(wanted), model, AutoModel):
        pooled = (output.last_hidden_state.float() * mask[..., None]).sum(1)
        vectors |= dict(zip(texts, torch.nn.functional.normalize(pooled).cpu().numpy(), strict=True))

    def mean_cosine(firsts: Sequence[str], seconds: Sequence[str]) -> float:
        cosines = [
            vectors[a] @ vectors[b] for a, b in zip(firsts, seconds, strict=False) if a in vectors and b in vectors
        ]
        return float(np.mean(cosines)) if cosines else np.nan

    coherence = {text: mean_cosine(parts, parts[1:]) for text, parts in sentences.items()}
    similarity = [mean_cosine([a], [b]) for a, b in zip(frame["prompt"], frame["response"], strict=True)]
    return pd.DataFrame({"self_coherence": frame["response"].map(coherence), "reply_prompt_similarity": similarity})


def _run(texts: list[str], name: str, auto_class: Any) -> Iterator[tuple[list[str], Any, Any, Any]]:
    settings = hub.pin(ModelSettings(base=name))
    tokenizer, model = models.load_tokenizer(settings.base, settings.revision), models.load_model(settings, auto_class)
    texts = [text for text in texts if text.strip()]
    rows = [tokenizer.encode(text, truncation=True, max_length=MAX_TOKENS) for text in texts]
    with progress(f"Reading with {name}", len(rows)) as advance:
        for batch in by_token_budget(list(map(len, rows)), 2048, None):
            ids, mask = models.padded([rows[index] for index in batch], 0)
            yield [texts[index] for index in batch], ids, mask, model.eval()(input_ids=ids, attention_mask=mask)
            advance(len(batch))
