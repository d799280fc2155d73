"""Users' text in the forms that they keep it in."""

import json
import shutil
import textwrap
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

from semcomm import open_link
from semcomm.errors import UserError
from semcomm.text.corpus import Files, load_corpus, own
from semcomm.text.corpus.earlier import FilesByLine
from semcomm.text.corpus.normalise import normalise
from semcomm.text.corpus.prepared import corpus_hash
from semcomm.text.corpus.sentences import sentences_of
from semcomm.text.corpus.wrapping import paragraphs

GERMAN = "Das gilt z. B. für den 3. Oktober bzw. Nr. 5 usw. und mehr."


def saved(tmp_path, name, text, **keys):
    (tmp_path / name).write_text(text, encoding="utf-8", newline="")
    return Files(path=str(tmp_path / name), **keys)


def grouped(sentences, size=7):
    return [" ".join(sentences[start : start + size]) for start in range(0, len(sentences), size)]


def wrapped(texts, between="\n\n", **options):
    return between.join(textwrap.fill(text, **options) for text in texts)


@pytest.mark.parametrize(
    "expected",
    [
        [GERMAN, "Er kam am 3. Mai.", "Siehe Abb. 3 und vgl. Meier."],
        ["The house agrees with it.", GERMAN, "We sign article 12.", "It is late."],
        ["Smith et al. showed it.", "See Fig. 3 and Eq. 2 of Wang et al. (2020).", "I said no."],
        ["it is lower case.", "so is this.", "Mr. J. Smith paid 3.50, e.g. in cash."],
        ["M. Dupont est dans la salle, p. ex. ici.", "Mme. Durand est là."],
        ["Это т. е. пример.", "Ещё один.", "好。", "再见"],
    ],
    ids=["German", "mixed", "papers", "lower case", "French", "other scripts"],
)
def test_abbreviations_end_no_sentence(expected):
    assert [piece.strip() for piece in sentences_of(" ".join(expected))] == expected


WRAPPED = {
    "one block": lambda s: textwrap.fill(" ".join(s), 72),
    "a book": lambda s: wrapped(grouped(s), width=66).replace("\n", "\r\n"),
    "indented, without blank lines": lambda s: wrapped(grouped(s), "\n", initial_indent="   "),
    "narrow": lambda s: wrapped(grouped(s), width=28),
    "wide": lambda s: wrapped(grouped(s, 20), width=120),
    "double-spaced": lambda s: wrapped(grouped(s)).replace("\n", "\n\n"),
    "each sentence by itself": lambda s: wrapped(s, "\n", width=32),
    "hyphenated": lambda s: wrapped(grouped(s)).replace("\ncommittee ", " com-\nmittee "),
}


@pytest.mark.parametrize("form", WRAPPED)
def test_wrapped_text_gives_the_clean_corpus(tmp_path, sentences, corpus, form):
    found = load_corpus(saved(tmp_path, "book.txt", WRAPPED[form](sentences)))
    assert (found, found.hash) == (corpus, corpus.hash)


LINES = {
    "no stops": lambda s: [line[:-1] for line in s],
    "no stops or capitals": lambda s: [line[:-1].lower() for line in s],
    "some stops": lambda s: [line[: -1 if n % 2 else None] for n, line in enumerate(s)],
    "some stops, lower case, one length": lambda s: [
        line[: -1 if n % 2 else None].lower() for n, line in enumerate(s) if 38 < len(line) < 43
    ],
    "paragraphs without their last stop": lambda s: [text[:-1] for text in grouped(s, 3)],
    "long paragraphs in lower case": lambda s: [text[:-1].lower() for text in grouped(s)],
    "one short line among paragraphs": lambda s: [s[0][:-1], *map(str.lower, grouped(s[:28]))],
    "titles above paragraphs": lambda s: [t for text in grouped(s, 2) for t in ("Item", text)],
}


@pytest.mark.parametrize("form", LINES)
def test_lines_that_are_not_wrapped_stay_apart(sentences, form):
    lines = LINES[form](sentences)
    assert list(paragraphs("\n".join(lines))) == lines


def test_a_hyphen_stays_where_lines_end_only_at_hyphens(sentences):
    text = " ".join(sentences).replace("new treaty", "long-awaited treaty")
    assert list(paragraphs(textwrap.fill(text))) == [text]


def test_markdown_gives_its_prose_and_counts_the_rest(tmp_path, sentences, corpus):
    prose = wrapped(grouped(sentences[3:]))
    prose = prose.replace("budget", "**budget**").replace(
        "treaty", "[treaty](http://a.example/b.c)"
    )
    text = (
        f"---\ntitle: Minutes\n---\n# Minutes\n\n- {sentences[0]}\n- `{sentences[1]}`\n\n"
        f"> {sentences[2]} ![A chart](c.png)\n\n```\nprint(1)\n```\n\n<!-- Draft. -->\n\n"
        f"| a | b |\n|---|---|\n| 1 | 2 |\n\n{prose}\n"
    )
    found = load_corpus(saved(tmp_path, "notes.md", text))
    assert found.written == corpus.written
    kinds = ["blocks of front matter", "headings", "code blocks", "HTML blocks", "tables"]
    assert found.dropped == dict.fromkeys(kinds, 1)


def test_markdown_with_a_sentence_on_each_line(tmp_path, sentences, corpus):
    text = "\n".join(line[:-1].lower() for line in sentences)
    assert load_corpus(saved(tmp_path, "notes.md", text)).test == corpus.test


TABLES = {
    "a.csv": (lambda frame: frame.to_csv(), "text"),
    "excel.csv": (lambda frame: "\ufeffReviews;\r\n" + frame.to_csv(sep=";", index=False), "TEXT"),
    "bare.tsv": (lambda frame: frame.to_csv(sep="\t", header=False), 3),
    "a.jsonl": (lambda frame: frame.to_json(orient="records", lines=True), "text"),
    "a.json": (lambda frame: frame.to_json(orient="records", indent=2), "text"),
    "nested.jsonl": (
        lambda frame: "\n".join(json.dumps({"t": {"en": s, "de": "Ja."}}) for s in frame["text"]),
        "t.en",
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_column_picks_the_text(tmp_path, sentences, corpus, name):
    write, column = TABLES[name]
    texts = [*grouped(sentences[2:], 2), textwrap.fill(" ".join(sentences[:2]), 15), None]
    text = write(pd.DataFrame({"stars": 5, "text": texts})).replace("NaN", "null")
    found = load_corpus(saved(tmp_path, name, text, column=column))
    assert found.written == corpus.written
    assert found.dropped == {"rows without text": 1}


@pytest.mark.parametrize(
    ("name", "text", "column", "message"),
    [
        ("a.csv", "id,text\n1,Hello.\n", None, "set data.column from id, text"),
        ("a.jsonl", '{"id": 1, "text": "Hello."}\n', None, "set data.column from id, text"),
        ("a.txt", '{"id": 1, "text": "Hello."}\n', None, "set data.column from id, text"),
        ("a.jsonl", '{"id": 1, "text": "Hello."}\n', "body", "no column body"),
        ("a.jsonl", '{"text": "Hello."}\n{"text": oops}\n', "text", "line 2 is not JSON"),
        ("a.csv", "id,text\n1,Hello, you.\n", "text", "line 2 has 3 cells"),
        ("a.csv", 'id,text\n1,"Hello.\n2,Bye.\n', "text", "line 2: a quote"),
        ("a.csv", 'id,text\n1,"Hello.\n2,It is 5"\n', "text", "line 2: a quote"),
    ],
)
def test_a_fault_names_its_cause(tmp_path, name, text, column, message):
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        load_corpus(saved(tmp_path, name, text, column=column))


def test_a_folder_leaves_out_runs_and_counts_what_it_skips(tmp_path, text_file, corpus):
    shutil.copy(text_file, tmp_path)
    fixtures = Path(__file__).parents[1] / "fixtures" / "release-0.2"
    for name in ("send", "report", "capacity-sweep"):
        shutil.copytree(fixtures / name, tmp_path / "outputs" / name)
    saved(tmp_path, "more.jsonl", '{"text": "One more."}')
    found = load_corpus(Files(path=str(tmp_path)))
    assert found == corpus
    assert "skipped 1 .jsonl files (set data.column to read them), 3 folders of runs" in str(found)
    assert "one more" in load_corpus(Files(path=str(tmp_path), column="text")).written


def test_too_much_text_is_refused_unread(tmp_path):
    with (tmp_path / "big.txt").open("wb") as file:
        file.truncate(own.MAX_BYTES + 1)
    with pytest.raises(UserError, match="over the limit of 384 MiB"):
        load_corpus(Files(path=str(tmp_path)))


def test_an_earlier_release_keeps_its_own_reading(semcomm, sentences):
    """Its link was trained on the fragments of wrapped lines, and is scored on none of them."""
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "release-0.2" / "huffman_rs", "old")
    saved(Path(), "minutes.txt", textwrap.fill(" ".join(sentences)))
    by_line = FilesByLine(path="minutes.txt")
    assert len(by_line.sentences(by_line.files(), Counter())) != len(sentences)
    assert semcomm("task=evaluate run=old eval.snr_db=18 eval.sentences=5 out=new")[0] == 0
    record = json.loads(Path("new/run.json").read_text())
    assert record["hashes"]["corpus_hash"] == corpus_hash(by_line)
    assert record["corpus"] == str(load_corpus(by_line))
    scored = open_link("old").evaluate(snr_db=18, sentences=20)[18].sent
    assert list(map(normalise, scored)) == load_corpus(by_line).test[:20]


def test_a_sweep_of_an_earlier_release_grows_on_the_corpus_that_it_had(semcomm):
    fixtures = Path(__file__).parents[1] / "fixtures" / "release-0.2"
    shutil.copy(fixtures / "minutes.txt", ".")
    shutil.copytree(fixtures / "huffman_rs", "sweep/seed=0")
    listing = {"format_version": 1, "keys": ["seed"], "jobs": ["seed=0"]}
    Path("sweep/sweep.json").write_text(json.dumps(listing))
    command = json.loads((fixtures / "commands.json").read_text())["huffman_rs"]
    assert semcomm(f"-m {command} seed=0,1 out=sweep")[0] == 0
    old, new = (json.loads(Path(f"sweep/seed={n}/run.json").read_text())["hashes"] for n in "01")
    assert old["corpus_hash"] == new["corpus_hash"]
