"""Anyone's lines of text through a link: cut into frames, sent, and joined again."""

import re
from collections.abc import Iterator

import numpy as np

from semcomm.errors import require
from semcomm.randomness import Rng
from semcomm.text.corpus.normalise import normalise, split_sentences
from semcomm.text.link import Link
from semcomm.text.metrics import Received, Score, text_scores
from semcomm.text.phy import PhysicalLayer
from semcomm.text.terms import evaluating

# A frame's worth: up to 40 words, each cut at 50 characters in scripts that have no spaces.
PIECE = re.compile(r"\S{1,50}(?:\s{1,20}\S{1,50}(?!\S)){0,39}")
BREAKS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029]")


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


def send_text(link: Link, text: str, phy: PhysicalLayer, snr_db: float, seed: int = 0) -> Received:
    """One received line for each line. Each sentence is a frame, with a fade of its own.

    Line breaks and the space between frames are layout, and aren't sent. A link that doesn't keep
    case and punctuation gets, and returns, normalised text.
    """
    require(isinstance(text, str), "text must be one string; join a list of lines with newlines")
    require(not np.ndim(snr_db) and snr_db >= -60, f"snr_db is {snr_db}; give a number from -60")
    lines = re.split(r"\r\n?|\n", text)
    layouts = [list(_layout(line)) for line in lines]
    if not link.keeps_form:
        pieces = ([normalise(piece) for _, piece in layout] for layout in layouts)
        layouts = [[(" " * (i > 0), p) for i, p in enumerate(filter(None, row))] for row in pieces]
    sentences = [piece for layout in layouts for _, piece in layout if piece]
    deliveries = []
    if sentences:
        with evaluating(link, seed):
            frames = link.transmit(sentences)
            crossing = phy.carry(frames, snr_db, Rng(seed, link.device, "sending"))
            measured_snr_db = crossing.measured_snr_db(frames.symbols)
            deliveries = link.receive(crossing.reception, frames.lengths)

    received, arrived = [""] * len(lines), iter(deliveries)
    confidence: tuple[list[float], ...] = tuple([] for _ in lines)
    for number, layout in enumerate(layouts):
        for space, piece in layout:
            sentence, sureness = next(arrived) if piece else ("", None)
            # Noise must not be able to add a line, or send a terminal an escape code.
            safe = piece if sentence == piece else BREAKS.sub("\ufffd", sentence)
            received[number] += space + safe
            confidence[number].extend(sureness or [])

    pairs = zip(map(normalise, lines), map(normalise, received), strict=True)
    scores = {}
    if scored := [pair for pair in pairs if pair[0]]:
        references, hypotheses = map(list, zip(*scored, strict=True))
        rate = Score(len(frames.symbols) / sum(len(line.split()) for line in references))
        scores = text_scores(references, hypotheses)
        scores |= {"symbols_per_word": rate, "measured_snr_db": Score(measured_snr_db)}
    return Received.of(scores, sent=tuple(lines), lines=tuple(received), confidence=confidence)
