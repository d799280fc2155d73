"""Anyone's lines of text through a link: cut into frames, sent, and joined again."""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from tqdm import tqdm

from semcomm.errors import require
from semcomm.text.corpus.normalise import normalise, split_sentences
from semcomm.text.frames import Frames, mean_energy
from semcomm.text.link import Link
from semcomm.text.metrics import Received, rate_scores, text_scores
from semcomm.text.phy import PhysicalLayer
from semcomm.text.transfer import Outcome, Transfer, TransferLog

# A frame's worth: up to 40 words, each cut at 50 characters in scripts that have no spaces.
PIECE = re.compile(r"\S{1,50}(?:\s{1,20}\S{1,50}(?!\S)){0,39}")
BREAKS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029]")
SURROGATE = re.compile(r"[\ud800-\udfff]")
DEFAULT_SNR_DB = 10.0
BATCH_BYTES = 2**17
NOTHING = Outcome([], 0, {}, 0)


def _layout(line: str) -> Iterator[tuple[str, str]]:
    """(white space before, piece), ending with any trailing space and an empty piece."""
    space = ""
    for sentence in split_sentences(line):
        end = 0
        for piece in PIECE.finditer(sentence):
            yield space + sentence[end : piece.start()], piece[0]
            space, end = "", piece.end()
        space += sentence[end:]
    yield space, ""


def _energy(frames: Frames) -> float:
    return float(mean_energy(frames.symbols))


def _sent(
    link: Link, sentences: list[str], phy: PhysicalLayer, snr_db: float, seed: int
) -> Outcome:
    """In batches, since a long text's symbols wouldn't fit in memory."""
    log, sizes = TransferLog(link), np.cumsum([len(sentence.encode()) for sentence in sentences])
    cuts = [0, *(np.diff(sizes // BATCH_BYTES).nonzero()[0] + 1).tolist(), len(sentences)]
    for start, end in tqdm([*pairwise(cuts)], "sending", leave=False, disable=None):
        stream = "sending" + f" from {start}" * (start > 0)
        Transfer(link, sentences[start:end], phy, seed, stream, _energy).run(snr_db, log)
    return log.outcome()


def require_sendable(text: str, snr_db: float) -> None:
    require(isinstance(text, str), "text must be one string; join a list of lines with newlines")
    require(not SURROGATE.search(text), "text holds a lone surrogate, which is no character")
    require(not np.ndim(snr_db) and snr_db >= -60, f"snr_db is {snr_db}; give a number from -60")


def send_text(link: Link, text: str, phy: PhysicalLayer, snr_db: float, seed: int = 0) -> Received:
    """One received line for each line. Each sentence is a frame, with a fade of its own.

    Line breaks and the space between frames are layout, and aren't sent. A link that doesn't keep
    case and punctuation gets, and returns, normalised text.
    """
    require_sendable(text, snr_db)
    lines = re.split(r"\r\n?|\n", text)
    layouts = [list(_layout(line)) for line in lines]
    if not link.keeps_form:
        pieces = ([normalise(piece) for _, piece in layout] for layout in layouts)
        layouts = [[(" " * (i > 0), p) for i, p in enumerate(filter(None, row))] for row in pieces]
    sentences = [piece for layout in layouts for _, piece in layout if piece]
    outcome = _sent(link, sentences, phy, snr_db, seed) if sentences else NOTHING

    received, arrived = [""] * len(lines), iter(outcome.deliveries)
    confidence: tuple[list[float], ...] = tuple([] for _ in lines)
    for number, layout in enumerate(layouts):
        for space, piece in layout:
            sentence, word_confidence = next(arrived) if piece else ("", None)
            # Noise must not be able to add a line, or send a terminal an escape code.
            safe = piece if sentence == piece else BREAKS.sub("\ufffd", sentence)
            received[number] += space + safe
            confidence[number].extend(word_confidence or [])

    pairs = zip(map(normalise, lines), map(normalise, received), strict=True)
    scores = {}
    if scored := [pair for pair in pairs if pair[0]]:
        references, hypotheses = map(list, zip(*scored, strict=True))
        scores = {} if link.delivers_labels else text_scores(references, hypotheses)
        scores |= outcome.scores | rate_scores(outcome.channel_uses, references)
    return Received.of(
        scores, sent=tuple(lines), lines=tuple(received), confidence=confidence, notes=outcome.notes
    )
