"""MkDocs hooks. The README is the first page and the contents, and docstrings are the reference."""

import re
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

import semcomm

README = Path(__file__).resolve().parents[1] / "README.md"
DOCS = README.with_name("docs")
PAGE_LINK = re.compile(r"\[([^]]+)\]\(docs/([\w/-]+\.md)\)")
# Each heading of the reference, with the modules whose classes stand under it.
SECTIONS = {
    "Results and errors": ("result", "errors", "estimate"),
    "Channels": ("channels",),
    "Inputs and methods for capacity": ("capacity",),
    "Two senders, and an eavesdropper": ("multiuser",),
    "Constellations": ("constellations",),
    "Estimators": ("estimators", "mi"),
    "Captures and files": ("receivers", "captures", "samples"),
    "Text links": ("text",),
}


def _section(name: str) -> str:
    if name.islower():
        return "Calls"
    module = getattr(semcomm, name).__module__.split(".")[1]
    return next(heading for heading, modules in SECTIONS.items() if module in modules)


def reference() -> str:
    lines = ["# API reference", "Every name here is an attribute of `semcomm`."]
    for heading in ("Calls", *SECTIONS):
        names = [name for name in dir(semcomm) if _section(name) == heading]
        lines += [f"## {heading}", *(f"::: semcomm.{name}" for name in names)]
    return "\n\n".join(lines)


def on_config(config: Any) -> Any:
    contents = README.read_text(encoding="utf-8").partition("\n## Manual")[2]
    pages = [{title[0].upper() + title[1:]: path} for title, path in PAGE_LINK.findall(contents)]
    config.nav = [{"semcomm": "index.md"}, *pages, {"API reference": "reference.md"}]
    return config


def on_files(files: Files, config: Any) -> Files:
    files.append(File.generated(config, "index.md", content=README.read_text(encoding="utf-8")))
    files.append(File.generated(config, "reference.md", content=reference()))
    return files


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    """A link to a file of the repository outside docs/ becomes plain text."""
    folder = README.parent if page.is_homepage else (DOCS / page.file.src_uri).parent

    def within_site(link: re.Match) -> str:
        text, target = link.groups()
        if not (folder / target).resolve().is_relative_to(DOCS):
            return text
        return f"[{text}]({target.removeprefix('docs/')})"

    return re.sub(r"\[([^]]+)\]\((?!http|#)([^)]+)\)", within_site, markdown)
