"""Score the links of `make domain` on text that is newer than the pretrained model.

By default that is fontTools' release notes (MIT licence), which matplotlib installs.
"""

import argparse
import re
from importlib import metadata
from pathlib import Path

import pandas as pd

import semcomm
from semcomm.runs.sweep import runs_in
from semcomm.text.corpus import Corpus
from semcomm.text.corpus.normalise import normalise
from semcomm.text.corpus.sentences import sentences_of

FIRST_YEAR = 2026  # SmolLM2's paper is of 2025
WORDS, MAX_SENTENCES, SNR_DB = range(4, 31), 150, 6.0
METRICS = ["source_information_per_word", "sentence_bleu1", "symbols_per_word"]


def release_notes() -> list[str]:
    """Each item, without its [module], its (#numbers) and its marks for code."""
    page = str(metadata.distribution("fonttools").read_text("METADATA"))
    _, *parts = re.split(r"(?m)^[\d.]+ \(released (\d{4})-.*\n-+$", page)
    recent = (
        text for year, text in zip(parts[::2], parts[1::2], strict=True) if int(year) >= FIRST_YEAR
    )
    items = (" ".join(item.split()) for text in recent for item in re.split(r"(?m)^- ", text))
    return [re.sub(r"^\[.*?\] | \([^()]*#\d+[^()]*\)|``", "", item) for item in items]


def as_corpus(paragraphs: list[str]) -> Corpus:
    """All of it is held out: every other sentence sets the rate, and the rest are scored."""
    found = (sentence for text in paragraphs for sentence in sentences_of(text, "auto"))
    written = {normalise(sentence): sentence.strip() for sentence in found}
    kept = [sentence for sentence in written if len(sentence.split()) in WORDS][: 2 * MAX_SENTENCES]
    if len(kept) < 2:
        raise SystemExit("semcomm: the newer text has too few sentences of 4 to 30 words")
    return Corpus([], kept[::2], kept[1::2], written=written)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweep", type=Path)
    parser.add_argument("--text", type=Path, help="a UTF-8 file, with a paragraph on each line")
    parser.add_argument("--sentences", type=int, help="score only so many")
    given, rows = parser.parse_args(), []
    corpus = as_corpus(
        given.text.read_text("utf-8").splitlines() if given.text else release_notes()
    )
    for run in runs_in(given.sweep):
        link = semcomm.open_link(run.config["run"])
        point = link.evaluate(corpus, snr_db=SNR_DB, sentences=given.sentences)[SNR_DB]
        labels = {"case": run.record["swept"]["case"], "sentences": len(point.sent)}
        scores = (each for each in point.quantities if each.metric in METRICS)
        rows += [
            labels | {"metric": s.metric, "value": s.value, "stderr": s.stderr} for s in scores
        ]
    table = pd.DataFrame(rows)
    table.to_csv(given.sweep / "newer.csv", index=False, float_format="%.4f")
    print(table.to_markdown(index=False))


if __name__ == "__main__":
    main()
