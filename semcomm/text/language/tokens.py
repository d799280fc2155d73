"""A pretrained model's tokens as an open vocabulary, which spells any text exactly."""

import re
from typing import Any

import numpy as np

from semcomm.text.language.subwords import SPACE_MARK, Vocabulary

NO_ID = -1  # of the boundary, and of single bytes that the model has no token for
BYTE_PIECE = re.compile(r"<0x([0-9A-F]{2})>")
# GPT-2's alphabet: printable bytes stand for themselves, and the rest follow from 256 on.
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_UNPRINTABLE = sorted(set(range(256)) - set(_PRINTABLE))
BYTE_OF = {chr(b): b for b in _PRINTABLE} | {chr(256 + n): b for n, b in enumerate(_UNPRINTABLE)}


def _spellings(tokenizer: Any, size: int) -> dict[int, bytes]:
    """By the model's id, below `size`. Special tokens spell nothing, so no text can become one."""
    special = {*tokenizer.all_special_ids, *tokenizer.added_tokens_decoder}
    pieces = {n: p for p, n in tokenizer.get_vocab().items() if n < size and n not in special}
    is_byte_level = any(piece.startswith("Ġ") for piece in pieces.values())

    def spell(piece: str) -> bytes:
        if is_byte_level and all(map(BYTE_OF.__contains__, piece)):
            return bytes(map(BYTE_OF.__getitem__, piece))
        if byte := BYTE_PIECE.fullmatch(piece):
            return bytes.fromhex(byte[1])
        return piece.replace(SPACE_MARK, " ").encode()

    return {n: spell(pieces[n]) for n in sorted(pieces) if pieces[n]}


def _lower_cased(known: dict[int, bytes]) -> dict[int, bytes]:
    """A word that the model knows only with capitals, such as European, stands for it without."""
    found, taken = dict(known), set(known.values())
    for model_id, spelling in known.items():
        if spelling.startswith(b" ") and spelling.lower() not in taken:
            found[model_id] = spelling.lower()
            taken.add(spelling.lower())
    return found


class ModelTokens(Vocabulary):
    """The boundary, the model's tokens and any bytes that it lacks, renumbered in `order`.

    A word is cut as the tokenizer cuts it, if that spells it exactly. Where the tokenizer would
    normalise it, or take it for a special token, it is cut into the longest known pieces.
    """

    def __init__(
        self, tokenizer: Any, size: int, keeps_form: bool, order: np.ndarray | None = None
    ) -> None:
        known = _spellings(tokenizer, size)
        known = known if keeps_form else _lower_cased(known)
        lacking = sorted({bytes([byte]) for byte in range(256)} - set(known.values()))
        entries = [(NO_ID, b""), *known.items(), *((NO_ID, byte) for byte in lacking)]
        ids, spellings = zip(*(entries if order is None else [entries[n] for n in order]))  # noqa: B905
        super().__init__(list(spellings))
        self.tokenizer, self.size, self.ids = tokenizer, size, np.array(ids)
        self.number_of_id = {model_id: n for n, model_id in enumerate(ids)}
        self.number_of_spelling = {spellings[n]: n for n in reversed(range(len(ids)))}
        self.keeps_form, self.longest = keeps_form, max(map(len, spellings))

    def _numbers(self, word: str) -> list[int]:
        spelled, cuts = f" {word}".encode(), []
        if spelled in self.number_of_spelling:
            return [self.number_of_spelling[spelled]]
        for form in dict.fromkeys((word, word.capitalize(), word.upper())):
            for text in (f" {form}", form):  # some tokenizers add the space themselves
                ids = self.tokenizer.encode(text, add_special_tokens=False, verbose=False)
                numbers = [self.number_of_id.get(model_id, 0) for model_id in ids]
                if all(numbers) and b"".join(self.spellings[n] for n in numbers) == spelled:
                    cuts.append(numbers)
                    break
            if self.keeps_form:
                break
        return min(cuts, key=len) if cuts else self._longest_pieces(spelled)

    def _longest_pieces(self, spelled: bytes) -> list[int]:
        numbers, start = [], 0
        while start < len(spelled):
            ends = range(min(len(spelled), start + self.longest), start, -1)
            end = next(end for end in ends if spelled[start:end] in self.number_of_spelling)
            numbers.append(self.number_of_spelling[spelled[start:end]])
            start = end
        return numbers
