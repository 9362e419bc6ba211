import random
from types import SimpleNamespace

import pytest

from guardsmith.text.tokens import backend_spans, overlapping, token_spans
from tests import tiny


def prose(seed):
    shuffler = random.Random(seed)
    return "".join(tiny.sentence(shuffler) + shuffler.choice([" ", ". ", "\n\n", "  "]) for _ in range(600))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("make", [tiny.tokenizer, tiny.encoder_tokenizer, tiny.unigram_tokenizer])
def test_words_have_the_spans_that_they_have_in_the_whole_text(make, seed):
    tokenizer, text = make(), prose(seed)
    whole = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False).offset_mapping
    assert len(text) > 12_000 and token_spans(tokenizer, text) == whole


@pytest.mark.parametrize("text", ["word " * 9000, "x" * 45_000, " " * 45_000, "好\n" * 20_000], ids=range(4))
def test_a_tokenizer_gets_every_character_once_and_never_many_at_a_time(text):
    pieces = []

    def encode(piece, add_special_tokens):
        pieces.append(piece)
        return SimpleNamespace(offsets=[(0, len(piece))])

    spans = backend_spans(SimpleNamespace(encode=encode), text)
    assert "".join(pieces) == text and max(map(len, pieces)) <= 8000
    assert [text[start:end] for start, end in spans] == pieces


@pytest.mark.parametrize("opening", [0, 8])
def test_all_windows_but_the_last_stay_put_as_a_text_grows(opening):
    tokenizer, text = tiny.tokenizer(), prose(0)
    final = overlapping(text, token_spans(tokenizer, text), 64, opening)
    for end in random.Random(0).sample([place for place, letter in enumerate(text) if letter == "."], 10):
        *earlier, _ = overlapping(text[:end], token_spans(tokenizer, text[:end]), 64, opening)
        assert earlier == final[: len(earlier)]
