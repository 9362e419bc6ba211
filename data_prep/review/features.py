"""Rows as vectors, with no torch: TF-IDF, and optionally a sentence encoder's embeddings."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix, hstack
from sklearn.feature_extraction.text import TfidfVectorizer

from guardsmith.example import Example
from guardsmith.runtime import hub
from guardsmith.support.console import chunks

MAX_CHARS = 2000  # of a turn, and of its context
MAX_TOKENS = 128
CONTEXT_WEIGHT = 0.5


def tfidf(examples: Sequence[Example]) -> csr_matrix:
    """Words, word pairs and character n-grams of the judged turn, and words of its context."""
    # The marks keep a vocabulary from being empty, and tell prompts from responses.
    judged = [f"{example.text[:MAX_CHARS]} ." for example in examples]
    contexts = [f"{example.task}_task {example.context[-MAX_CHARS:]}" for example in examples]
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"\w+|[^\w\s]")
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True)
    context = TfidfVectorizer(sublinear_tf=True).fit_transform(contexts) * CONTEXT_WEIGHT
    return hstack([words.fit_transform(judged), letters.fit_transform(judged), context], format="csr")


def embed(examples: Sequence[Example], model: str) -> NDArray[np.float32]:
    """Mean-pooled unit vectors, from a folder or Hub model with `tokenizer.json` and `onnx/model_quantized.onnx`."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    def find(name: str) -> str:
        return str(Path(model, name)) if Path(model).is_dir() else hf_hub_download(model, name)

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # one short row is too little work to share
    with hub.loading(model):
        tokenizer = Tokenizer.from_file(find("tokenizer.json"))
        weights = find("onnx/model_quantized.onnx")
        session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    wanted = [argument.name for argument in session.get_inputs()]

    vectors = []
    for chunk in chunks(examples, 256, "Embedding"):
        for example in chunk:
            ids = np.array([tokenizer.encode(f"{example.text} {example.context}"[:MAX_CHARS]).ids], np.int64)
            known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            states = session.run(None, {name: known[name] for name in wanted})[0]
            vector = states[0].mean(axis=0)
            vectors.append(vector / np.linalg.norm(vector))
    return np.array(vectors, np.float32)
