"""An open vocabulary: SentencePiece's subwords, with single bytes for whatever they don't cover."""

import io
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import sentencepiece

from semcomm.text.tables import Tables, pack_bytes

BOUNDARY = 0  # stands before a sentence and after it; no text is encoded as it
SPACE_MARK = "▁"
MAX_TRAINING_SENTENCES = 300_000
CACHED_WORDS = 2**18


def learn_subwords(sentences: list[str], vocabulary: int) -> Tables:
    """At most `vocabulary` pieces, numbered from the commonest."""
    sample = [f" {sentence}" for sentence in sentences[:MAX_TRAINING_SENTENCES]]
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sample),
        model_writer=model,
        model_type="bpe",
        # Every character that is covered needs a piece of its own, as does every byte.
        vocab_size=max(vocabulary, len(set("".join(sample))) + 300),
        hard_vocab_limit=False,
        character_coverage=0.9999,
        byte_fallback=True,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        add_dummy_prefix=False,
        max_sentence_length=2**15,
        max_sentencepiece_length=24,
        unk_id=BOUNDARY,
        bos_id=-1,
        eos_id=-1,
        num_threads=1,
        minloglevel=2,
    )
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    words = Counter(word for sentence in sample for word in sentence[1:].split(" "))
    counts = np.zeros(len(processor), int)
    for word, count in words.items():
        np.add.at(counts, processor.encode(f" {word}"), count)
    counts[BOUNDARY] = counts.sum() + 1
    return {"subwords": pack_bytes(model.getvalue()), "pieces": np.argsort(-counts, kind="stable")}


class Vocabulary(ABC):
    """Any string survives `decode(encode(...))` unchanged."""

    def __init__(self, spellings: list[bytes]) -> None:
        self.spellings = spellings
        # No piece spans a space, so each word need be cut up only once.
        self._of_word = lru_cache(CACHED_WORDS)(self._numbers)

    def __len__(self) -> int:
        return len(self.spellings)

    @abstractmethod
    def _numbers(self, word: str) -> list[int]:
        """Tokens that spell a space and then the word."""

    def encode(self, sentences: list[str]) -> Iterator[list[int]]:
        for sentence in sentences:
            yield [number for word in sentence.split(" ") for number in self._of_word(word)]

    def decode(self, numbers: list[int]) -> str:
        spelled = b"".join(self.spellings[number] for number in numbers)
        return spelled.decode(errors="replace").removeprefix(" ")

    def least_by_word(self, numbers: list[int], values: list[float]) -> list[float]:
        """For each word of the decoded text, the least of its tokens' values."""
        spelled = [self.spellings[number] for number in numbers]
        by_byte = [value for value, spelling in zip(values, spelled, strict=True) for _ in spelling]
        text, least, end, last = b"".join(spelled).decode(errors="surrogateescape"), [], 0, 0
        for word in re.finditer(r"\S+", text):
            start = end + len(text[last : word.start()].encode())
            end, last = start + len(word[0].encode(errors="surrogateescape")), word.end()
            least.append(min(by_byte[start:end]))
        return least


class Subwords(Vocabulary):
    """The pieces that `learn_subwords` found."""

    def __init__(self, tables: Tables) -> None:
        self.processor = sentencepiece.SentencePieceProcessor(
            model_proto=tables["subwords"].tobytes()
        )
        self.number_of_piece = np.argsort(tables["pieces"]).tolist()
        self.literal_mark = [
            self.processor.piece_to_id(f"<0x{b:02X}>") for b in SPACE_MARK.encode()
        ]
        super().__init__([self._spelling(piece) for piece in tables["pieces"].tolist()])

    def _spelling(self, piece: int) -> bytes:
        text = self.processor.id_to_piece(piece)
        if self.processor.is_byte(piece):
            return bytes.fromhex(text[3:5])
        return b"" if piece == BOUNDARY else text.replace(SPACE_MARK, " ").encode()

    def _numbers(self, word: str) -> list[int]:
        """SentencePiece would take its own space mark for a space, so that one goes as bytes."""
        first, *rest = f" {word}".split(SPACE_MARK)
        pieces = self.processor.encode(first)
        for part in rest:
            pieces += self.literal_mark + self.processor.encode(part)
        return [self.number_of_piece[piece] for piece in pieces]
