"""The manual's commands, as typed but at budget=smoke, in an empty folder."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


PAGES = [page.stem for page in sorted(DOCS.glob("*.md")) if blocks(page.name, "sh")]
PRELOADED = Path(__file__).with_name("preloaded.py")


@pytest.fixture(scope="session")
def preloaded(_isolated):
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        command = [sys.executable, "-P", PRELOADED, "serve", f"{folder}/socket"]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as server:
            assert server.stdout.readline() == b"ready\n"
            yield f'-S "{PRELOADED}" call "{folder}/socket"'
            server.terminate()


@pytest.mark.parametrize("page", [*PAGES, "../README"])
def test_shell_examples_run(page, tmp_path, text_file, preloaded):
    program = "-P -m semcomm.train" if page == "../README" else preloaded
    shutil.copy(text_file, tmp_path / "my-text.txt")
    (tmp_path / "letter.txt").write_text("The council signs the report.\n")
    wrappers = [
        f'python() {{ "{sys.executable}" "$@"; }}',
        f'semcomm() {{ python {program} budget=smoke threads=1 "$@"; }}',
        "make() { :; }; source() { :; }",  # these set up a checkout, as CI has already done
    ]
    script = "\n".join(["set -eo pipefail", *wrappers, *blocks(f"{page}.md", "sh")])
    done = subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert list(tmp_path.glob("outputs/*/results.csv"))


def test_the_python_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, options, parts = scopes = {}, {}, {}
    for example, scope in zip(blocks("python.md", "python"), scopes, strict=True):
        exec(example, scope)
    assert first["result"].value == pytest.approx(first["result"]["upper_estimate"], abs=0.02)
    assert (tmp_path / "input.png").exists()
    assert options["found"].low < 0.3466 < options["found"].high
    assert parts["result"].estimate.value.item() == pytest.approx(parts["truth"].lower, abs=0.01)


def test_the_results_pages_are_those_of_their_csvs(monkeypatch):
    monkeypatch.syspath_prepend(DOCS.parent / "scripts")
    import results_pages

    for page in (DOCS / "results").glob("*.md"):
        assert results_pages.render(page.name) == page.read_text(encoding="utf-8"), "run make pages"


def test_the_python_example_for_data_sets_runs():
    example = blocks("mi.md", "python")[0]  # the other one downloads a sentence encoder
    scope = {}
    exec(example, scope)
    assert scope["found"].value == pytest.approx(0.3466, abs=0.02)


def test_links_lead_somewhere():
    for page in [*DOCS.rglob("*.md"), DOCS.parent / "README.md"]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else []
            slugs = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert not anchor or anchor in slugs, (page, anchor)
