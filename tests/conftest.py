import os
import random
import sys

import pytest
import torch

from semcomm.runs.device import tune_process
from semcomm.text.corpus import Files, load_corpus
from semcomm.train import main

SUBJECTS = ["The council", "Our committee", "This house", "The rapporteur", "Zoë", "Every member"]
VERBS = ["supports", "rejects", "debates", "amends", "welcomes", "postpones", "signs"]
OBJECTS = ["the report", "a budget", "article 12", "the new treaty", "this motion", "that plan"]
ENDINGS = ["", " today", " again", ", with regret", " before the vote", " in 2019"]


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    os.environ["SEMCOMM_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    tune_process(threads=1)


@pytest.fixture(scope="session")
def sentences():
    made = [f"{s} {v} {o}{e}." for s in SUBJECTS for v in VERBS for o in OBJECTS for e in ENDINGS]
    return random.Random(0).sample(made, 1200)


@pytest.fixture(scope="session")
def text_file(tmp_path_factory, sentences):
    path = tmp_path_factory.mktemp("text") / "minutes.txt"
    path.write_text("\n".join(sentences) + "\n", encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def corpus(text_file, _isolated):
    return load_corpus(Files(path=str(text_file)))


@pytest.fixture(scope="session")
def labelled_file(tmp_path_factory, sentences):
    path = tmp_path_factory.mktemp("text") / "votes.tsv"
    rows = (f"{'no' if 'rejects' in s or 'postpones' in s else 'yes'}\t{s}\n" for s in sentences)
    path.write_text("verdict\ttext\n" + "".join(rows), encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def labelled(labelled_file, _isolated):
    return load_corpus(Files(path=str(labelled_file), column="text", label="verdict"))


@pytest.fixture(scope="session")
def ready(corpus):
    """Builds and calibrates a link on the small corpus."""

    def prepare(link):
        torch.manual_seed(0)
        link.device = torch.device("cpu")
        link.build(link.tabulate(corpus), link.device)
        link.configure(link.calibrate(link.sendable(corpus, corpus.validation)))
        return link

    return prepare


@pytest.fixture
def semcomm(tmp_path, monkeypatch, capfd):
    """Runs the command in an empty folder; returns its exit message (0 if none), stdout, stderr."""
    monkeypatch.chdir(tmp_path)

    def run(command, *more):
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["semcomm", *command.split(), *map(str, more)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capfd.readouterr()

    return run
