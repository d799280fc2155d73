"""Overrides in Hydra's grammar, with paths and labels taken as they are written."""

import os

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException

from semcomm.errors import UserError, require
from semcomm.parts import is_path

MAX_JOBS = 2000

Overrides = dict[str, Override]  # by key


def _quoted(value: str) -> str:
    return "'" + value.replace("'", "\\'").replace("${", "\\${") + "'"


def _exists(text: str) -> bool:
    return os.path.exists(os.path.expanduser(text.strip()))


def _paths(text: str) -> list[str]:
    """Split at commas, but not at those within a job's name, such as channel=awgn,seed=1.

    >>> _paths("out/a=1,b=2, out/mine")
    ['out/a=1,b=2', 'out/mine']
    """
    pieces, paths = text.split(","), []
    while pieces:
        counts = [n for n in range(1, len(pieces) + 1) if _exists(",".join(pieces[:n]))]
        count = max(counts, default=1)
        while not counts and pieces[count:] and "=" in pieces[count].partition("/")[0]:
            count += 1
        paths.append(",".join(pieces[:count]).strip())
        del pieces[:count]
    return list(filter(None, paths))


def quote_path(text: str) -> str:
    """Paths hold accents, brackets and digits that Hydra's grammar would reject or convert."""
    key, _, value = text.partition("=")
    has_path = key in ("out", "run", "input", "report.curves") or is_path(key)
    if not has_path or value in ("", "null") or value[0] in "'\"":
        return text
    if key == "run" and value[0] + value[-1] == "[]" and not _exists(value):
        paths = _paths(value[1:-1])
        has_quotes = any(path[0] in "'\"" for path in paths)
        return text if has_quotes else f"run=[{','.join(map(_quoted, paths))}]"
    is_one = key == "out" or "," not in value or _exists(value)
    is_pattern = key == "run" and "*" in value and len(_paths(value)) == 1
    return f"{key}={_quoted(value)}" if is_one or is_pattern else text


def parse(text: str) -> Override:
    try:
        override = OverridesParser.create().parse_overrides([text])[0]
    except HydraException:
        raise UserError(
            f"cannot read {text}: write key=value, and quote a value that has unusual characters, "
            "as in \"data.path='my (1).txt'\""
        ) from None
    require(not override.is_delete(), f"{text}: a key can't be removed; write key=value")
    return override


def by_key(texts: list[str]) -> Overrides:
    return {override.key_or_group: override for override in map(parse, texts)}


def swept_values(override: Override) -> list[Override]:
    """One override for each value of a sweep."""
    if not override.is_sweep_override():
        return [override]
    require(override.is_discrete_sweep(), f"{override.input_line}: list the values to sweep")
    values: list[Override] = []
    for value in override.sweep_string_iterator():
        require(len(values) < MAX_JOBS, f"a sweep takes at most {MAX_JOBS} jobs")
        values.append(parse(f"{override.get_key_element()}={value}"))
    require(values, f"{override.input_line} has no values")
    return values


def crossed(overrides: Overrides) -> list[Overrides]:
    """A job for each combination of the swept values."""
    jobs: list[Overrides] = [{}]
    for key, override in overrides.items():
        values = swept_values(override)
        require(len(jobs) * len(values) <= MAX_JOBS, f"a sweep takes at most {MAX_JOBS} jobs")
        jobs = [job | {key: value} for job in jobs for value in values]
    return jobs
