import functools
import hashlib
import http.server
import io
import os
import subprocess
import sys
import tarfile
import threading
import unicodedata

import pytest

from semcomm.errors import UserError
from semcomm.text.cache import cache_folder
from semcomm.text.corpus import Europarl, EuroparlDeepsc, Files, load_corpus
from semcomm.text.corpus.normalise import normalise, split_sentences
from semcomm.text.corpus.prepared import corpus_hash


def from_bytes(tmp_path, content, **settings):
    path = tmp_path / "text.txt"
    path.write_bytes(content)
    return load_corpus(Files(path=str(path), **settings))


def archive(path, members):
    with tarfile.open(path, "w:gz") as tar:
        for name, text in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(text.encode())
            tar.addfile(info, io.BytesIO(text.encode()))
    return str(path)


@pytest.mark.parametrize(
    ("written", "normalised"),
    [
        ("Dr. Müller paid $3.50 (12%).", "dr müller paid $3.50 12%"),
        ("Zoe\u0308 said: “don’t”", "zoë said don't"),
        ("语义通信很好。", "语义通信很好"),
        ("Send <END> 🙂 now!", "send <end> 🙂 now"),
        ("हिन्दी भाषा।", "हिन्दी भाषा"),
    ],
)
def test_digits_names_and_scripts_stay_text(written, normalised):
    assert normalise(written) == normalised == normalise(normalised)


def test_sentences_split_but_not_at_abbreviations():
    line = 'Mr. J. Smith paid 3.50. "Why?" he asked. 好。再见'
    pieces = [piece.strip() for piece in split_sentences(line)]
    assert pieces == ["Mr. J. Smith paid 3.50.", '"Why?"', "he asked.", "好。", "再见"]


def test_splits_share_nothing(corpus):
    sizes = [len(split) for split in (corpus.train, corpus.validation, corpus.test)]
    assert len({*corpus.train, *corpus.validation, *corpus.test}) == sum(sizes) == 1200
    assert sizes == pytest.approx([1080, 60, 60], abs=25)


@pytest.mark.parametrize(
    "save",
    [
        lambda lines: "\ufeff" + "\r\n\r\n".join(lines),
        lambda lines: unicodedata.normalize("NFD", "\r".join(reversed(lines))),
        lambda lines: "\n".join("  ".join(lines[i : i + 7]) for i in range(0, len(lines), 7)),
    ],
    ids=["mark, CRLF and blank lines", "CR, decomposed accents, another order", "paragraphs"],
)
def test_a_file_as_people_save_it_gives_the_clean_corpus(tmp_path, sentences, corpus, save):
    assert from_bytes(tmp_path, save(sentences).encode()) == corpus


def test_a_folder_reads_like_one_file(tmp_path, sentences, corpus):
    (tmp_path / "sub").mkdir()
    (tmp_path / "a.TXT").write_text("\n".join(sentences[:500]), encoding="utf-8")
    (tmp_path / "sub" / "b.md").write_text("\n".join(sentences[500:]), encoding="utf-8")
    (tmp_path / "._a.txt").write_bytes(b"\xff\0")
    assert load_corpus(Files(path=str(tmp_path))) == corpus


def test_dropped_sentences_are_counted(tmp_path, sentences):
    lines = [*sentences, sentences[0], "Yes.", "word " * 200]
    found = from_bytes(tmp_path, "\n".join(lines).encode(), min_words=2)
    assert found.dropped == {"repeated": 1, "too short": 1, "too long": 1}
    assert "kept 1,200" in str(found)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b" \n", "holds no text"),
        ("fine\ncafé".encode("latin-1"), r"not UTF-8 \(line 2\)"),
        ("plain words".encode("utf-16-le"), "not UTF-8"),
        (b"word " * 500, "filtered out"),
        (b"One sentence only.", "too few"),
    ],
)
def test_bad_text_names_the_file_and_the_cause(tmp_path, content, cause):
    with pytest.raises(UserError, match=cause) as error:
        from_bytes(tmp_path, content)
    assert "text.txt" in str(error.value)


def test_the_cache_goes_by_content_and_settings(tmp_path, text_file):
    copy = tmp_path / "copy.txt"
    copy.write_bytes(text_file.read_bytes())
    original = corpus_hash(Files(path=str(text_file)))
    assert corpus_hash(Files(path=str(copy))) == original != corpus_hash(Files(2, path=str(copy)))
    copy.write_bytes(text_file.read_bytes() + b"More.")
    assert corpus_hash(Files(path=str(copy))) != original


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[: len(content) // 2],
        lambda content: content[: content.rindex(b"\n", 0, -1) + 1],
        lambda content: content[:5000] + bytes(4096) + content[9096:],
        lambda content: b"",
    ],
    ids=["cut", "a line short", "zeroed", "empty"],
)
def test_the_cache_is_private_and_is_rebuilt(
    tmp_path, monkeypatch, capsys, text_file, corpus, damage
):
    monkeypatch.setenv("SEMCOMM_CACHE", str(tmp_path))
    load_corpus(Files(path=str(text_file)))
    (path,) = tmp_path.glob("*.txt")
    path.write_bytes(damage(path.read_bytes()))
    assert load_corpus(Files(path=str(text_file))) == corpus
    assert f"{path} is damaged" in capsys.readouterr().err
    assert path.stat().st_mode & 0o777 == 0o600


def test_both_europarl_releases_packed_or_not(tmp_path, sentences, corpus):
    text = "\n".join(sentences)
    tagged = f'<CHAPTER ID=1>\n<SPEAKER ID=2 NAME="One two three four">\n{text}\n<P>\n'
    source = {"txt/en/ep-00.txt": tagged, "txt/fr/ep-00.txt": "Ceci est une phrase."}
    parallel = {"europarl-v7.fr-en.en": text, "europarl-v7.fr-en.fr": "Ceci est une phrase."}
    for name, members in (("source", source), ("parallel", parallel)):
        packed = archive(tmp_path / f"{name}.tgz", members)
        for member, content in members.items():
            (tmp_path / name / member).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name / member).write_text(content, encoding="utf-8")
        for path in (packed, str(tmp_path / name)):
            assert load_corpus(Europarl(path=path)).train == corpus.train
    with pytest.raises(UserError, match="needs the source release"):
        load_corpus(EuroparlDeepsc(path=packed))


def test_the_deepsc_subset_counts_stops_and_then_drops_them(tmp_path, sentences):
    lines = [*sentences, "Is Café No 5 open?", "Only four words here", "<P>"]
    path = archive(tmp_path / "a.tgz", {"txt/en/ep-00.txt": "\n".join(lines)})
    found = load_corpus(EuroparlDeepsc(path=path))
    kept = found.train + found.validation + found.test
    assert "is cafe no open" in kept
    assert "only four words here" not in kept


def test_archive_members_are_never_written(tmp_path, sentences):
    members = {"../en/ep-1.txt": "\n".join(sentences), f"{tmp_path}/en/ep-2.txt": "A b c d."}
    (tmp_path / "inner").mkdir()
    load_corpus(Europarl(path=archive(tmp_path / "inner" / "a.tgz", members)))
    assert not [*tmp_path.rglob("ep-*"), *cache_folder().parent.glob("en/ep-*")]


def test_a_cut_archive_is_refused(tmp_path, sentences):
    path = tmp_path / "a.tgz"
    archive(path, {"txt/en/ep-00.txt": "\n".join(sentences)})
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(UserError, match="not a whole tar archive"):
        load_corpus(Europarl(path=str(path)))


def test_download_is_checksummed_and_cached(tmp_path, sentences, corpus, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    archive(tmp_path / "fr-en.tgz", {"europarl-v7.fr-en.en": "\n".join(sentences)})
    digest = hashlib.sha256((tmp_path / "fr-en.tgz").read_bytes()).hexdigest()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/fr-en.tgz"
        with pytest.raises(UserError, match="sha256"):
            load_corpus(Europarl(url=url, sha256="0" * 64))
        with pytest.raises(UserError, match=r"cannot download.*404"):
            load_corpus(Europarl(url=f"{url}.missing"))
        with pytest.raises(UserError, match=r"data\.url.*protocol 'htp'"):
            load_corpus(Europarl(url=url.replace("http", "htp")))
        with pytest.raises(UserError, match=r"data\.url.*no whole tar archive"):
            load_corpus(Europarl(url=url.removesuffix("fr-en.tgz"), sha256=None))
        assert load_corpus(Europarl(url=url, sha256=digest)).test == corpus.test
        server.shutdown()
    assert load_corpus(Europarl(url=url, sha256=digest)).test == corpus.test


def test_two_processes_prepare_one_corpus(tmp_path, text_file, corpus):
    load = "import sys, semcomm.text.corpus as c; print(c.load_corpus(c.Files(path=sys.argv[1])))"
    command, cache = [sys.executable, "-c", load, text_file], {"SEMCOMM_CACHE": str(tmp_path)}
    both = [subprocess.Popen(command, env=os.environ | cache, stdout=subprocess.PIPE) for _ in "ab"]
    assert [process.communicate()[0].decode().strip() for process in both] == [str(corpus)] * 2
    assert len(list(tmp_path.glob("*.txt"))) == 1
