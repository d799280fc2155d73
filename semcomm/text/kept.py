"""The sentences that a run received, which it keeps so that they can be scored in other ways."""

import json

import torch

from semcomm.errors import require
from semcomm.files import write_text
from semcomm.randomness import seeded_globals
from semcomm.runs.folder import RunFolder
from semcomm.text.corpus.normalise import normalise
from semcomm.text.meaning import MeaningScores
from semcomm.text.metrics import Received, mean_score
from semcomm.text.settings import ScoringSettings

RECEIVED = "received.jsonl"


def keep_received(folder: RunFolder, points: dict[float, Received]) -> None:
    """A line for each sentence: as it was sent, its label, and what arrived at each SNR."""
    first = next(iter(points.values()))
    records = (
        {"sent": sent}
        | ({"label": first.labels[number]} if first.labels else {})
        | {"received": {repr(snr_db): point.lines[number] for snr_db, point in points.items()}}
        for number, sent in enumerate(first.sent)
    )
    write_text(folder / RECEIVED, "".join(f"{json.dumps(record)}\n" for record in records))


def rescore(
    folder: RunFolder, settings: ScoringSettings, device: torch.device
) -> dict[float, Received]:
    """The settings' metrics and classifier on the kept sentences. Nothing is sent."""
    require(
        (folder / RECEIVED).is_file(),
        f"{folder.path} has no {RECEIVED}, which runs keep since release 0.5: evaluate it again",
    )
    folder.require_whole(RECEIVED)
    records = list(map(json.loads, (folder / RECEIVED).read_bytes().splitlines()))
    are_labels = folder.record["delivers_labels"]

    def scored(lines: tuple[str, ...]) -> list[str]:
        return list(map(normalise, lines) if folder.record["kept_form"] else lines)

    sent = tuple(record["sent"] for record in records)
    labels = tuple(record["label"] for record in records if "label" in record)
    meaning, points = MeaningScores(settings, scored(sent), list(labels), device), {}
    for snr_db in records[0]["received"]:
        lines = tuple(record["received"][snr_db] for record in records)
        with seeded_globals(folder.record["seed"], "metrics", device):
            by_sentence = meaning.of(list(lines) if are_labels else scored(lines), are_labels)
        scores = {name: mean_score(values) for name, values in by_sentence.items()}
        points[float(snr_db)] = Received.of(
            scores, sent=sent, lines=lines, labels=labels, by_sentence=by_sentence
        )
    return points
