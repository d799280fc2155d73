"""A split that the user gives is kept, and other text is scored whole."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from semcomm import open_link
from semcomm.errors import UserError
from semcomm.text import evaluation
from semcomm.text.corpus import Files, load_corpus, own
from semcomm.text.corpus.normalise import normalise

QUICK = "model=huffman_rs eval.snr_db=30"


def save(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".csv":
        pd.DataFrame({"text": lines}).to_csv(path)
    else:
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return str(path)


def as_set(lines):
    return set(map(normalise, lines))


def scored(folder):
    return json.loads(Path(folder, "run.json").read_text())["sentences_scored"]


@pytest.mark.parametrize(
    "names",
    [
        ("train.txt", "valid.txt", "test.txt"),
        ("Training_Set.TXT", "Dev.txt", "TestData.txt"),
        ("ptb.train.txt", "ptb.val.txt", "ptb.test.txt"),
        ("wiki.train.tokens", "wiki.valid.tokens", "wiki.test.tokens"),
        ("train/blood-test.txt", "validation/a.txt", "test/pos/1.txt"),
        ("data/train-00000-of-00001.csv", "data/eval-00000.csv", "data/test-00000.csv"),
        ("europarl.txt", "newsdev2013.txt", "newstest2014.txt"),
        ("corpus.train", "corpus.dev", "corpus.test"),
    ],
    ids=lambda names: names[0],
)
def test_a_folders_names_give_the_split(tmp_path, sentences, names):
    train, validation, test = sentences[:300], sentences[300:340], sentences[340:400]
    leaked = [test[0].upper(), validation[0]]
    for name, lines in zip(names, (train + leaked, validation + test[:1], test), strict=True):
        save(tmp_path / name, lines)
    save(tmp_path / "README.md", ["This folder holds the minutes."])
    corpus = load_corpus(Files(path=str(tmp_path), column="text" if ".csv" in names[0] else None))
    found = [set(split) for split in (corpus.train, corpus.validation, corpus.test)]
    assert found == [as_set(train), as_set(validation), as_set(test)]
    assert corpus.as_written([normalise(test[0])]) == test[:1]
    assert "2 from train that are also held out" in str(corpus)
    assert f"test from {Path(names[2]).name}" in str(corpus)


@pytest.mark.parametrize(("name", "split"), [("test", "test"), ("dev", "validation")])
def test_a_split_that_is_not_given_is_drawn_from_the_training_text(
    tmp_path, sentences, name, split
):
    save(tmp_path / "train.txt", sentences[:800])
    save(tmp_path / f"{name}.txt", sentences[700:])
    corpus = load_corpus(Files(path=str(tmp_path)))
    drawn = corpus.validation if split == "test" else corpus.test
    assert set(getattr(corpus, split)) == as_set(sentences[700:])
    assert sorted(corpus.train + drawn) == sorted(as_set(sentences[:700]))
    assert 20 < len(drawn) < 55


def test_a_word_in_one_title_makes_no_split(tmp_path, sentences, corpus):
    for number, name in enumerate(["blood-test", "train-times", "a", "b", "c", "contest"]):
        save(tmp_path / f"{name}.txt", sentences[number::6])
    assert load_corpus(Files(path=str(tmp_path))).hash == corpus.hash


def test_the_keys_give_the_split_and_evaluation_keeps_it(semcomm, sentences, monkeypatch):
    monkeypatch.setattr(evaluation, "DRAWN_SENTENCES", 10)
    for name, lines in {
        "a": sentences[:300],
        "b": sentences[300:340],
        "c": sentences[290:300],
    }.items():
        save(Path(f"{name}.csv"), lines + sentences[400:420] * (name == "c"))
    keys = "data=files data.train=a.csv data.validation=b.csv data.test=c.csv data.column=text"
    code, _, err = semcomm(f"task=text {QUICK} {keys} out=link")
    assert code == 0
    assert "(290 train, 40 validation, 30 test)" in err
    assert scored("link") == len(open_link("link").evaluate(snr_db=30)[30].sent) == 30

    save(Path("other.txt"), sentences[280:290] + sentences[500:540])
    code, _, err = semcomm("task=evaluate run=link eval.snr_db=30 data.path=other.txt out=other")
    assert (code, scored("other")) == (0, 50)
    assert "trained on 10 of these 50 sentences" in err
    assert "no training text" in semcomm(f"task=text {QUICK} data=files data.test=other.txt")[0]


def test_another_file_is_scored_whole_and_the_links_own_is_not(semcomm, sentences):
    save(Path("own.txt"), sentences[:700])
    assert semcomm(f"task=text {QUICK} data=files data.path=own.txt out=link")[0] == 0
    link = open_link("link")
    held_out = link.evaluate(snr_db=30)[30].sent
    assert len(held_out) < 60
    assert (
        link.evaluate(Files(path=str(shutil.copy("own.txt", "moved.txt"))), snr_db=30)[30].sent
        == held_out
    )
    for lines in (sentences[700:], sentences[700:703]):
        point = link.evaluate(Files(path=save(Path("new/own.txt"), lines)), snr_db=30)[30]
        assert (set(point.sent), point.notes) == (as_set(lines), ())
    Path("own.txt").unlink()
    assert "isn't at hand" in link.evaluate("new/own.txt", snr_db=30)[30].notes[0]


def test_a_sweep_scores_each_link_by_its_own_text(semcomm, sentences):
    for name, lines in {"a": sentences[:300], "b": sentences[300:600]}.items():
        save(Path(f"{name}.txt"), lines)
        assert semcomm(f"task=text {QUICK} data=files data.path={name}.txt out={name}")[0] == 0
    assert semcomm("task=evaluate run=[a,b] data.path=a.txt eval.snr_db=30 out=both")[0] == 0
    assert [*map(scored, sorted(Path("both").glob("*run=*")))] == [scored("a"), 300]


def test_a_run_that_pooled_a_split_folder_is_never_scored_on_its_training_text(
    semcomm, sentences, monkeypatch
):
    save(Path("text/train.txt"), sentences[:700])
    save(Path("text/test.txt"), sentences[700:])
    with monkeypatch.context() as release_0_4:
        release_0_4.setattr(own, "named_splits", lambda *_: {})
        assert semcomm(f"task=text {QUICK} data=files data.path=text out=old")[0] == 0
    code, _, err = semcomm("task=evaluate run=old eval.snr_db=30 out=again")
    assert (code, scored("again")) == (0, scored("old"))
    assert "drew its own split" in err


def test_training_text_that_is_all_held_out_is_refused(text_file):
    with pytest.raises(UserError, match="train and validation would be empty"):
        load_corpus(Files(train=str(text_file), test=str(text_file)))
