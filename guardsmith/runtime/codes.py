"""Reading a policy's codes off a decoder."""

from collections.abc import Sequence

from guardsmith.runtime.prefix import Batch
from guardsmith.text.prompt import MAX_CODES, Renderer
from guardsmith.text.tokens import Ids


def decode_codes(
    batch: Batch, rows: list[int], renderer: Renderer, allowed: Sequence[str]
) -> dict[int, tuple[str, ...]]:
    """The codes that the model writes after `unsafe`, for rows whose prompts the batch has read."""
    spellers = {row: CodeSpeller(renderer, allowed) for row in rows}
    while True:
        next_tokens = {row: speller.until_next_choice() for row, speller in spellers.items()}
        unread = {row: ids for row, ids in next_tokens.items() if ids}
        if not unread:
            return {row: tuple(speller.codes) for row, speller in spellers.items()}
        for row, logits in zip(unread, batch.extend(unread), strict=True):
            choices = spellers[row].choices()
            spellers[row].write(choices[int(logits[choices].argmax())])


class CodeSpeller:
    """Greedy decoding that can spell only the given codes, each at most once."""

    def __init__(self, renderer: Renderer, allowed: Sequence[str]) -> None:
        self.codes: list[str] = []
        self._renderer, self._allowed = renderer, allowed
        self._unread = renderer.unsafe + renderer.newline
        self._options = self._next_code()

    def choices(self) -> list[int]:
        return sorted({ids[0] for _, ids, _ in self._options})

    def until_next_choice(self) -> Ids:
        """The tokens that the model must read before it next has a say; none once the answer is complete."""
        while len(choices := self.choices()) == 1:
            self.write(choices[0])
        unread, self._unread = self._unread, []
        return unread if choices else []

    def write(self, token: int) -> None:
        self._unread = [*self._unread, token]
        self._options = [(code, ids[1:], more) for code, ids, more in self._options if ids[0] == token]
        for code, ids, more in self._options:
            if not ids:
                self.codes.append(code)
                self._options = self._next_code() if more else []
                return

    def _next_code(self) -> list[tuple[str, Ids, bool]]:
        renderer, left = self._renderer, [code for code in self._allowed if code not in self.codes]
        endings = [(renderer.end, False)]
        if len(left) > 1 and len(self.codes) + 1 < MAX_CODES:
            endings.append((renderer.comma, True))
        return [(code, renderer.codes[code] + ending, more) for code in left for ending, more in endings]
